"""Telling this machine from the others that share a home."""

import platform
import zlib
from pathlib import Path

# Copies of one virtual machine have one name.
_BOOT = Path("/proc/sys/kernel/random/boot_id")


def machine_number(name: str | None = None) -> int:
    return zlib.crc32((name or platform.node()).encode() + (_BOOT.read_bytes() if _BOOT.exists() else b""))
