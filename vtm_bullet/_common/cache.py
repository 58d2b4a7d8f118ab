"""Where compiled code is kept, and the key that tells when it is out of date."""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parents[1]


def cache_folder() -> Path:
    """Return where compiled code is kept. Its files may be deleted at any time."""
    return Path(os.environ.get("VTM_BULLET_CACHE") or platformdirs.user_cache_dir("vtm-bullet", False))


@cache
def source_hash(folder: Path = PACKAGE) -> str:
    """Return a hash of all source in a folder. By default it is the whole package, so no file can be missed."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py")))).hexdigest()
