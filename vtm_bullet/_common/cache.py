"""Where compiled code is kept, and how a file that is damaged or out of date is told from a good one."""

from __future__ import annotations

import hashlib
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from .errors import InputError, warn
from .files import replacing

PACKAGE = Path(__file__).parents[1]
DIGEST = hashlib.sha256().digest_size

log = logging.getLogger(__name__)


@cache
def source_hash(folder: Path = PACKAGE) -> str:
    """Return a hash of all source in a folder. By default it is the whole package, so no file can be missed."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py")))).hexdigest()


class CacheFile:
    """Compiled code, kept in the first of `folders` that can be written, or else in the user's cache folder.

    The file may be deleted at any time. It counts only if it is whole and was made for the same `key`.
    """

    def __init__(self, name: str, key: str, *folders: Path) -> None:
        self._name, self._key, self._folders = name, key, (*folders, *_users_folders())

    def read(self) -> bytes | None:
        """Return the code, or None if it has to be compiled."""
        for folder in self._folders:
            with suppress(OSError):
                content = (folder / self._name).read_bytes()
                if content[:DIGEST] == self._checksum(content[DIGEST:]):
                    log.info("Cache hit: %s", folder / self._name)
                    return content[DIGEST:]
                log.info("%s is out of date or damaged.", folder / self._name)
        log.info(
            "Cache miss: compiling %s, not found in %s", self._name, " or ".join(map(str, self._folders))
        )
        return None

    def write(self, code: bytes) -> None:
        """Save the code. Two processes that do so at once each put a whole file in place."""
        for folder in self._folders:
            with suppress(InputError):
                with replacing(folder / self._name) as scratch:
                    scratch.write_bytes(self._checksum(code) + code)
                log.info("Compiled, and kept as %s", folder / self._name)
                return
        _warn_once(self._folders[-1] if self._folders else "The home folder")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(f"{self._name} {self._key}".encode() + code).digest()


def _users_folders() -> list[Path]:
    """Return the user's cache folder, if there is one. Never a shared one: others could put code there."""
    if chosen := os.environ.get("VTM_BULLET_CACHE"):
        return [Path(chosen)]
    with suppress(RuntimeError, KeyError):  # For a user with no home, it raises or leaves the ~ in.
        if (folder := Path(platformdirs.user_cache_dir("vtm-bullet", False))).is_absolute():
            return [folder]
    return []


@cache
def _warn_once(place: Path | str) -> None:
    advice = "Set VTM_BULLET_CACHE to a folder that only you can write to."
    warn(f"{place} cannot be written, so each process compiles again. {advice}")
