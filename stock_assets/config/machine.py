"""Telling this machine from the others that share a home."""

import platform
import zlib
from pathlib import Path

# Copies of a virtual machine share a host name, so the boot id is needed to tell them apart.
_BOOT = Path("/proc/sys/kernel/random/boot_id")


def machine_number(name: str | None = None) -> int:
    return zlib.crc32((name or platform.node()).encode() + (_BOOT.read_bytes() if _BOOT.exists() else b""))
