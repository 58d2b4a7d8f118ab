"""Finding the files that a URDF names: `package://`, `file://` and plain paths."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..._common.errors import InputError
from ..._common.files import MEGABYTE, PathLike, folders, read_text

ADVICE = "Name the folder that holds the package with --package-path, package_path or ROS_PACKAGE_PATH."
# How many folders above a URDF its meshes may be, and how far below a search path a package may be.
REACH = 3


class Packages:
    """Looks in `package_path`, then beside and above the URDF, then on ROS's search paths."""

    def __init__(self, urdf: Path, package_path: Sequence[PathLike]) -> None:
        self.given = folders(package_path, "package_path")
        self._above = list(Path(os.path.abspath(urdf)).parents)
        self._ros = [
            *_environment("ROS_PACKAGE_PATH"),
            *(p / "share" for p in _environment("AMENT_PREFIX_PATH")),
        ]
        self._found: dict[str, list[Path]] = {}

    def folders(self, package: str) -> list[Path]:
        """Return the folders that may be `package`, the likeliest first."""
        if package not in self._found:
            places = [
                *((root, REACH) for root in self.given),
                *((root, 1) for root in self._above),
                *((root, REACH) for root in self._ros),
            ]
            self._found[package] = [
                folder for root, depth in places for folder in _search(root, package, depth)
            ]
        return self._found[package]

    def file(self, address: str) -> Path | None:
        """Return the file that an address means, if it is there."""
        return next((path for path in self._candidates(address) if os.path.isfile(path)), None)

    def _candidates(self, address: str) -> Iterator[Path]:
        address = re.sub(r"^(file://)?\$\(find (\S+)\)", r"package://\2", address.strip().replace("\\", "/"))
        scheme, _, rest = address.rpartition("://")
        near = self._above[:REACH]
        if scheme in ("package", "model"):
            package, _, inside = rest.lstrip("/").partition("/")
            yield from (folder / inside.lstrip("/") for folder in self.folders(package))
            # A download often renames or drops the package's folder. But another package's file of the
            # same name is another shape.
            if not any(map(_manifest_name, near)):
                yield from (folder / inside.lstrip("/") for folder in near)
        elif scheme in ("", "file"):
            yield from (folder / rest for folder in [*near, *self.given])


def _environment(variable: str) -> list[Path]:
    return [Path(folder).absolute() for folder in os.environ.get(variable, "").split(os.pathsep) if folder]


def _search(root: Path, package: str, depth: int) -> Iterator[Path]:
    """Yield `root` if it is the package, then the folders of that name down to `depth` below it."""
    if package in (root.name, _manifest_name(root)):
        yield root
    for level in range(depth if package else 0):
        found = sorted(glob.glob("*/" * level + glob.escape(package) + "/", root_dir=root))
        yield from (root / folder for folder in found)


def _manifest_name(folder: Path) -> str | None:
    with suppress(InputError):
        if name := re.search(r"<name>\s*([\w-]+)", read_text(folder / "package.xml", limit=MEGABYTE)):
            return name[1]
    return None
