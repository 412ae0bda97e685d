"""Keeping a worker process's conversation with its parent apart from whatever else reads and prints in it."""

import os
import sys
from typing import BinaryIO


def private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Returns standard input and output, for the caller alone.

    An extension, a library or a program that they start then reads nothing, and prints to standard error.
    """
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    # Started without a console, as at login on Windows, a process has no standard error.
    os.dup2(2 if sys.stderr else nothing, 1)
    os.close(nothing)
    return requests, replies
