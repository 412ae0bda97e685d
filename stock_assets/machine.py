"""Telling this machine from the others that share a home."""

import platform
import zlib


def machine_number() -> int:
    return zlib.crc32(platform.node().encode())
