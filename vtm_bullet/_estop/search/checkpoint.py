"""Keeps a search's finished chunks in a folder, so that an interrupted one can go on."""

from __future__ import annotations

import hashlib
import json
import logging
import zipfile
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ..._common.cache import source_hash
from ..._common.errors import InputError
from ..._common.files import MEGABYTE, PathLike, read_text, replacing, require_writable, write_text
from ..._model.model import robot_of
from ..cell.travel import Farthest
from ..study.arm import StudiedArm
from ..study.forms import payload_forms
from ..study.keys import StudyKeys, content
from .sampling import Arrays

VERSION = 1
# The keys of a study on which no searched stop depends.
UNUSED = (
    "description",
    "sources",
    "table",
    "program",
    "strict",
    "accept",
    "published",
    "safeguards",
    "report",
)

_log = logging.getLogger(__name__)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def software() -> str:
    """Return a hash of the code that computes a chunk. SciPy draws the samples, so its version counts."""
    return _digest(source_hash() + version("scipy"))


def fingerprint(study: StudyKeys) -> dict[str, str]:
    """Return a hash of each thing on which a search depends, by its name."""
    given = {key: each for key, each in content(study, defaults=True).items() if key not in UNUSED}
    # Shapes hold paths, so the corners that the search takes from them stand for them.
    given["shapes"] = Farthest(StudiedArm(study), payload_forms(study.payload)).corners().round(9).tolist()
    given["model"] = repr([replace(link, visuals=(), collisions=()) for link in robot_of(study.model).links])
    return {key: _digest(json.dumps(each, default=lambda path: path.name)) for key, each in given.items()} | {
        "the software": software()
    }


class Checkpoint:
    """The folder of one study's chunks. It refuses to take over from a search with other inputs."""

    def __init__(self, folder: PathLike, study: StudyKeys) -> None:
        self.folder, self.inputs = Path(folder), fingerprint(study)
        self.index = self.folder / "checkpoint.json"
        # Chunks bear their inputs' hash too, so that another search's are never taken for these.
        self.suffix = f".{_digest(json.dumps(self.inputs))[:16]}.npz"
        require_writable(self.folder, self.index.name)
        if self.index.exists():
            self._require(self.inputs)
        _log.info("The checkpoint %s holds %d finished chunks", self.folder, len(self.names()))

    def names(self) -> set[str]:
        """Return the names of the chunks that are saved."""
        return {file.name.removesuffix(self.suffix) for file in self.folder.glob(f"c*{self.suffix}")}

    def load(self, name: str) -> Arrays | None:
        """Return a chunk, unless its file is missing or damaged."""
        try:
            with (self.folder / (name + self.suffix)).open("rb") as file:
                return dict(np.lib.npyio.NpzFile(file))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, name: str, chunk: Arrays) -> None:
        """Save a chunk, whole or not at all. Until the first, the folder is not bound to these inputs."""
        if not self.index.exists():
            write_text(self.index, json.dumps({"version": VERSION, "inputs": self.inputs}, indent=1) + "\n")
        with replacing(self.folder / (name + self.suffix)) as scratch:
            np.savez(scratch, **chunk)  # type: ignore[arg-type]

    def clear(self) -> None:
        """Remove this search's files, half-written ones too, and the folder if that empties it."""
        with suppress(OSError):
            for file in [*self.folder.glob(f"*{self.suffix.removesuffix('npz')}*npz"), self.index]:
                file.unlink(missing_ok=True)
            self.folder.rmdir()

    def _require(self, inputs: dict[str, str]) -> None:
        advice = "remove that folder, or name another checkpoint, to start afresh."
        try:
            saved = json.loads(read_text(self.index, limit=MEGABYTE))
            format_, before = saved["version"], dict(saved["inputs"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.index} is not a search's checkpoint: {advice}") from None
        if format_ != VERSION:
            raise InputError(f"{self.index} has the version {format_}, and only {VERSION} is known: {advice}")
        if changed := [key for key in inputs | before if inputs.get(key) != before.get(key)]:
            raise InputError(
                f"{self.folder} holds an interrupted search whose inputs have changed: {', '.join(changed)}. "
                f"Change them back to resume it; or {advice}"
            )
