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

ADVICE = (
    "Name the folder that holds the package with --package-path, package_path or ROS_PACKAGE_PATH. "
    "A package is known by the name in its package.xml, or else by its folder's."
)
RIVALS = (
    "several folders hold one package, and the first is used: {}. "
    "Name the right one with --package-path or package_path."
)
# How many folders above a URDF its meshes may be, and how far below a search path a package may be.
REACH = 3
_PACKAGED = ("package", "model")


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
        self.rivals: list[str] = []  # Describes each package that was found twice in one place.

    def folders(self, package: str) -> list[Path]:
        """Return the folders that may be `package`, the likeliest first."""
        if package not in self._found:
            clone = next((root for root in self._above if os.path.exists(root / ".git")), None)
            places = [
                *((root, REACH) for root in self.given),
                *((root, REACH if root == clone else 1) for root in self._above),
                *((root, REACH) for root in self._ros),
            ]
            groups = [group for root, depth in places for group in _search(root, package, depth) if group]
            if groups and len({folder.resolve() for folder in groups[0]}) > 1:
                self.rivals.append(f'"{package}" in {" and ".join(map(str, groups[0]))}')
            self._found[package] = [folder for group in groups for folder in group]
        return self._found[package]

    def file(self, address: str) -> Path | None:
        """Return the file that an address means, if it is there."""
        return next((path for path in self._candidates(address) if os.path.isfile(path)), None)

    def advice(self, address: str) -> str:
        """Return what to do about an address that leads to no file."""
        scheme, rest = _split(address)
        if scheme not in _PACKAGED:
            return "Correct the path, or put the file there."
        if self.folders(rest.lstrip("/").partition("/")[0]):
            return "The package was found, but lacks the file. Correct the path, or get the whole package."
        return ADVICE

    def _candidates(self, address: str) -> Iterator[Path]:
        scheme, rest = _split(address)
        near = self._above[:REACH]
        if scheme in _PACKAGED:
            package, _, inside = rest.lstrip("/").partition("/")
            yield from (folder / inside.lstrip("/") for folder in self.folders(package))
            # A download often renames or drops the package's folder. But another package's file of the
            # same name is another shape.
            if not any(map(_manifest_name, near)):
                yield from (folder / inside.lstrip("/") for folder in near)
        elif scheme in ("", "file"):
            yield from (folder / rest for folder in [*near, *self.given])


def _split(address: str) -> tuple[str, str]:
    """Return an address's scheme and the rest."""
    address = re.sub(r"^(file://)?\$\(find (\S+)\)", r"package://\2", address.strip().replace("\\", "/"))
    scheme, _, rest = address.rpartition("://")
    return scheme, rest


def _environment(variable: str) -> list[Path]:
    return [Path(folder).absolute() for folder in os.environ.get(variable, "").split(os.pathsep) if folder]


def _search(root: Path, package: str, depth: int) -> Iterator[list[Path]]:
    """Yield the folders that may be the package, from `root` to `depth` below it, in groups that are as likely.

    A manifest counts for more than a folder's name: a clone is often named as one of the packages in it.
    """

    def below(pattern: str) -> Iterator[list[Path]]:
        for level in range(depth if package else 0):
            yield [root / found for found in sorted(glob.glob("*/" * level + pattern, root_dir=root))]

    for manifests in ([root / "package.xml"], *below("*/package.xml")):
        declared = [file.parent for file in manifests if _manifest_name(file.parent) == package]
        yield [folder for folder in declared if folder.name == package] or declared
    yield [root] if root.name == package else []
    yield from below(glob.escape(package) + "/")


def _manifest_name(folder: Path) -> str | None:
    with suppress(InputError):
        text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", read_text(folder / "package.xml", limit=MEGABYTE))
        if name := re.search(r"<name>\s*([\w-]+)", text):
            return name[1]
    return None
