"""Opening a file, compressed or not, within the limits."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from binfeat_dask.data import limits
from binfeat_dask.errors import InputError

# bgzip, which writes VCF files, writes gzip.
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
COMPRESSIONS = (*_OPENERS, ".zip")
MATRIX_MARKET = "%%MatrixMarket"
EMPTY = "it is empty. Check that it was saved completely."
_CHUNK = 1 << 20
_HEAD_LINES = 200
_NOT_TEXT = (
    "If it is text, name its encoding, as in --encoding cp1252 or --encoding utf-16. "
    "If not, give it the suffix of its format or compression, or use --file-format."
)


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    n_lines: int
    # The first lines that are not blank.
    head: tuple[str, ...]

    def lines(self) -> Iterator[str]:
        return _pieces(self.path, self.encoding, -1)


@contextmanager
def errors_about(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


@contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with _OPENERS.get(suffix, open)(path, "rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
        if len(names) != 1:
            raise InputError(f"it holds {len(names)} files. Unpack it, and name the one to read.")
        with archive.open(names[0]) as file:
            yield file


def _pieces(path: Path, encoding: str, longest: int) -> Iterator[str]:
    with decompressed(path) as file:
        text = io.TextIOWrapper(file, encoding)
        while piece := text.readline(longest):
            # Each of several files that were joined end to end may start with a byte-order mark.
            yield piece.removeprefix("\ufeff")


def open_text(path: Path, encoding: str | None) -> TextFile:
    """Stream through the file once, holding little of it, so that its size is known before it is parsed."""
    codec = encoding or "utf-8"
    head: list[str] = []
    n_lines = size = 0
    try:
        for line in _pieces(path, codec, limits.MOST_LINE_BYTES + 1):
            n_lines += 1
            size += len(line)
            limits.check(len(line), limits.MOST_LINE_BYTES, "bytes in one line")
            limits.check(size, limits.MOST_FILE_BYTES, "bytes once decompressed")
            # Matrix Market has a line for each value.
            is_listing = bool(head) and head[0].startswith(MATRIX_MARKET)
            limits.check(n_lines, limits.MOST_LISTED_ONES if is_listing else limits.MOST_ROWS, "lines")
            if "\0" in line:
                raise InputError(f"line {n_lines} holds binary data. {_NOT_TEXT}")
            if len(head) < (_HEAD_LINES if size < 4 * _CHUNK else 3) and line.strip():
                head.append(line)
    except UnicodeError as error:
        raise InputError(f"it is not {encoding or 'UTF-8'} text. {_NOT_TEXT}") from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252, latin-1 or utf-16.") from error
    if not head:
        raise InputError(EMPTY)
    return TextFile(path, codec, n_lines, tuple(head))


def open_binary(path: Path) -> IO[bytes]:
    """A file that can be read in any order, as workbooks, archives and Parquet need."""
    if not path.stat().st_size:
        raise InputError(EMPTY)
    if path.suffix.lower() not in COMPRESSIONS:
        return path.open("rb")
    with decompressed(path) as opened:
        size = 0
        while chunk := opened.read(_CHUNK):
            size += len(chunk)
            limits.check(size, limits.MOST_HELD_BYTES, "bytes once decompressed")
        opened.seek(0)
        return io.BytesIO(opened.read())


def check_archive(file: IO[bytes]) -> None:
    """Refuse a workbook or .npz whose parts would not fit."""
    with zipfile.ZipFile(file) as archive:
        size = sum(part.file_size for part in archive.infolist())
    limits.check(size, limits.MOST_HELD_BYTES, "bytes once decompressed")
    file.seek(0)
