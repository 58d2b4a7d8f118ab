"""Reading users' files within limits, and writing ours so that a failure loses nothing."""

from __future__ import annotations

import codecs
import errno
import hashlib
import os
import secrets
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from .errors import FieldError, InputError

PathLike = str | os.PathLike[str]
MEGABYTE = 1 << 20


def as_path(value: object, name: str) -> Path:
    """Return the argument `name` as a path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise FieldError((name,), f"is {value!r}. Give a path.")
    return Path(value)


def folders(value: object, name: str) -> list[Path]:
    """Return the argument `name`, which is one folder or several, as absolute paths that exist."""
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    given = [as_path(each, name) for each in several]
    for folder in given:
        if not os.path.isdir(folder):
            raise FieldError((name,), f'holds "{folder}", which is not a folder. Check the path.')
    return [Path(os.path.abspath(folder)) for folder in given]


def read_bytes(path: PathLike, *, limit: int) -> bytes:
    """Return a regular file's content, refusing more than `limit` bytes."""
    file = Path(path)
    try:
        if not file.is_file():
            problem = "is not a file" if file.exists() else "does not exist"
            raise InputError(f"{file} {problem}. Check the path.")
        if (size := file.stat().st_size) > limit:
            raise InputError(
                f"{file} has {size / MEGABYTE:.1f} MB; the limit for such a file is {limit / MEGABYTE:g} MB."
            )
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None


def read_text(path: PathLike, *, limit: int) -> str:
    """Return a text file saved as UTF-8, as UTF-16 with its byte-order mark, or as Windows-1252."""
    data = read_bytes(path, limit=limit)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path}:{line}: has a NUL byte, so it is not text that can be read. Delete that, or save it as UTF-8."
        )
    raise InputError(f"{path} is not text that can be read. Save it as UTF-8.")


def digest(file: Path) -> str:
    """Return a file's SHA-256."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def require_writable(folder: PathLike, *names: str) -> None:
    """Refuse, before long work, a folder that cannot be made or written, or that cannot take the files `names`.

    For one file, call `require_writable(file.parent, file.name)`. Nothing is left behind.
    """
    missing = _missing_folders(Path(folder))
    nearest = missing[-1].parent if missing else Path(folder)
    try:
        probe = tempfile.TemporaryDirectory(prefix=".", dir=nearest)
    except OSError:
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another place.") from None
    with probe:
        for path in (*missing, *(Path(folder, name) for name in names)):
            with _naming(path):
                Path(probe.name, path.name).touch()  # The file system may refuse the name.
                if path.is_dir() and path not in missing:
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))


@dataclass
class _FileSet:
    """Files that wait under scratch names until all of them are written."""

    ours: list[Path] = field(default_factory=list)
    scratches: dict[Path, Path] = field(default_factory=dict)  # By target.
    cleanup: ExitStack = field(default_factory=ExitStack)

    def put_in_place(self) -> None:
        """Move the earlier files aside, then the new ones in; so not even a kill can leave a mix."""
        unique = {(os.path.realpath(path.parent), path.name): path for path in (*self.ours, *self.scratches)}
        earlier = {path: _scratch(path) for path in unique.values() if os.path.isfile(path)}
        if len({*earlier, *self.scratches}) == len(self.scratches) == 1:
            earlier = {}  # One file takes one step, so that other processes never miss it.
        with ExitStack() as undo:
            for source, target in (*earlier.items(), *((new, path) for path, new in self.scratches.items())):
                undo.callback(_move_back, source, target)
                with _naming(source if source in earlier else target):
                    source.replace(target)
            for aside in earlier.values():
                self.cleanup.callback(_try, aside.unlink)
            undo.pop_all()


_open_set: ContextVar[_FileSet | None] = ContextVar("open_set", default=None)


@contextmanager
def writing_together(*ours: PathLike) -> Iterator[_FileSet]:
    """Make one set of all that the block writes through `replacing`, `write_text` or `drawing`.

    The files appear when the block ends, so it cannot read them. If it fails or is interrupted, the earlier
    files stay as they were, and no scratch file or new folder is left. A block within another joins its set.

        with writing_together(folder / "plan.png"):
            write_text(folder / "plan.json", text)
            if wanted:
                draw(folder / "plan.png")

    Args:
        ours: Files that an earlier set may have had. Those that the block does not write are removed.
    """
    outer = _open_set.get()
    files = outer or _FileSet()
    files.ours += map(Path, ours)
    if outer:
        yield files
        return
    with _unwinding_when_killed(), files.cleanup:
        files.cleanup.callback(_open_set.reset, _open_set.set(files))
        yield files
        files.put_in_place()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` only if the block succeeds."""
    target = Path(path)
    scratch = _scratch(target)
    with writing_together() as files, _naming(target):
        for folder in reversed(_missing_folders(target.parent)):
            files.cleanup.callback(_try, folder.rmdir)  # Which fails once it holds a file.
        files.cleanup.callback(_try, scratch.unlink)
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        files.scratches[target] = scratch


@contextmanager
def _unwinding_when_killed() -> Iterator[None]:
    """Let the block clean up before SIGTERM or SIGHUP ends the process. A program's own handlers stay."""

    def unwind(number: int, _: object) -> None:
        at_last.callback(signal.raise_signal, number)
        raise SystemExit

    with ExitStack() as at_last, ExitStack() as handlers:
        for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
            with suppress(ValueError):  # Only the main thread can set a handler.
                if signal.getsignal(number) == signal.SIG_DFL:
                    handlers.callback(signal.signal, number, signal.signal(number, unwind))
        yield


def _scratch(target: Path) -> Path:
    return target.parent / f".{target.stem[:40]}.{secrets.token_hex(4)}{target.suffix}"


def _missing_folders(folder: Path) -> list[Path]:
    """Return the folder and its parents, as far as they do not exist."""
    return list(takewhile(lambda each: not os.path.lexists(each), (folder, *folder.parents)))


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        _try(lambda: target.replace(source))


def _try(step: Callable[[], object]) -> None:
    with suppress(OSError):
        step()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def csv_text(text: str) -> str:
    """Return a user's text so that a spreadsheet shows it, and does not run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r") else text
