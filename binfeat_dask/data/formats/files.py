"""Opening a file, compressed or not, within the limits."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pandas.io.common import IOHandles, get_handle

from binfeat_dask.data import limits
from binfeat_dask.errors import InputError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip", ".bgz")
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


def _decompressed(path: Path) -> IOHandles[bytes]:
    # bgzip, which writes VCF files, writes gzip.
    return get_handle(path, "rb", compression="gzip" if path.suffix == ".bgz" else "infer", is_text=False)


def _pieces(path: Path, encoding: str, longest: int) -> Iterator[str]:
    with _decompressed(path) as opened:
        text = io.TextIOWrapper(opened.handle, encoding)
        while piece := text.readline(longest):
            yield piece


def open_text(path: Path, encoding: str | None) -> TextFile:
    """Stream through the file once, holding little of it, so that its size is known before it is parsed."""
    codec = "utf-8-sig" if (encoding or "utf8").lower().replace("-", "") == "utf8" else str(encoding)
    head: list[str] = []
    n_lines = size = 0
    try:
        for line in _pieces(path, codec, limits.MOST_LINE_BYTES + 1):
            n_lines += 1
            size += len(line)
            limits.check(len(line), limits.MOST_LINE_BYTES, "bytes in one line")
            limits.check(size, limits.MOST_FILE_BYTES, "bytes once decompressed")
            limits.check(n_lines, limits.MOST_ROWS, "lines")
            if "\0" in line:
                raise InputError(f"line {n_lines} holds binary data. {_NOT_TEXT}")
            if len(head) < (_HEAD_LINES if size < 4 * _CHUNK else 3) and not line.isspace():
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
    with _decompressed(path) as opened:
        size = 0
        while chunk := opened.handle.read(_CHUNK):
            size += len(chunk)
            limits.check(size, limits.MOST_HELD_BYTES, "bytes once decompressed")
        opened.handle.seek(0)
        return io.BytesIO(opened.handle.read())


def check_archive(file: IO[bytes]) -> None:
    """Refuse a workbook or .npz whose parts would not fit."""
    with zipfile.ZipFile(file) as archive:
        size = sum(part.file_size for part in archive.infolist())
    limits.check(size, limits.MOST_HELD_BYTES, "bytes once decompressed")
    file.seek(0)
