"""From a file to a `Table`."""

import re
from dataclasses import replace
from pathlib import Path

from binfeat_dask.data.arrays import with_names
from binfeat_dask.data.formats.delimited import find_separator, split_lines
from binfeat_dask.data.formats.excel import read_excel
from binfeat_dask.data.formats.files import (
    COMPRESSIONS,
    MATRIX_MARKET,
    TextFile,
    errors_about,
    open_binary,
    open_text,
)
from binfeat_dask.data.formats.genes import is_roary_header, read_roary, read_rtab
from binfeat_dask.data.formats.layout import table_from_rows
from binfeat_dask.data.formats.matrices import (
    is_libsvm,
    read_libsvm,
    read_matrix_market,
    read_npz,
    read_parquet,
)
from binfeat_dask.data.formats.plink import is_raw_header, read_bed, read_raw
from binfeat_dask.data.formats.redcap import tidy_redcap
from binfeat_dask.data.formats.statistics_programs import PROGRAM_FORMATS, read_program_file
from binfeat_dask.data.formats.unitigs import is_unitig_list, read_unitigs
from binfeat_dask.data.formats.vcf import read_vcf
from binfeat_dask.data.formats.weka import read_arff
from binfeat_dask.data.spec import DataSpec, FileFormat
from binfeat_dask.data.table import Expected, Table
from binfeat_dask.errors import InputError

_BY_SUFFIX: dict[str, FileFormat] = {
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".npz": "npz",
    ".arff": "arff",
    ".libsvm": "libsvm",
    ".rtab": "rtab",
    ".vcf": "vcf",
    ".bed": "bed",
    ".mtx": "mtx",
    ".sav": "sav",
    ".zsav": "sav",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xpt",
}
_GENE_CORNER = re.compile(r'"?(?:gene|pattern_id)"?[\t ,;]', re.IGNORECASE)


def read_table(path: Path, spec: DataSpec, expected: Expected | None = None) -> Table:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    # pandas' manual names compressed Parquet files .parquet.gzip.
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in (*COMPRESSIONS, ".gzip")]
    file_format = spec.file_format or _BY_SUFFIX.get(suffixes[-1] if suffixes else "")
    try:
        with errors_about(path):
            table = _read(path.absolute(), file_format, spec, expected or Expected())
    except InputError:
        raise
    # Each library has errors of its own for a damaged file, and few of them are documented.
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path.name}: it cannot be read as {file_format or 'a table'} ({cause}). "
            "Check that it is complete and that its suffix fits its contents, or use --file-format."
        ) from error
    return replace(table, notices=tuple(f"{path.name}: {notice}" for notice in table.notices))


def _read(path: Path, file_format: FileFormat | None, spec: DataSpec, expected: Expected) -> Table:
    if spec.column_names and file_format not in ("npz", "mtx"):
        raise InputError("--column-names is for .npz and .mtx files, which have none. Leave it out.")
    if file_format in PROGRAM_FORMATS:
        return tidy_redcap(read_program_file(path, file_format, spec.encoding), spec)
    if file_format == "bed":
        return read_bed(path, with_phenotype=not spec.labels)
    if file_format in ("excel", "parquet", "npz"):
        with open_binary(path) as binary:
            if file_format == "excel":
                return tidy_redcap(read_excel(binary, spec, expected).without_blank_columns(), spec)
            return read_parquet(binary) if file_format == "parquet" else _named(read_npz(binary), spec)
    file = open_text(path, spec.encoding)
    match file_format or _format_of_text(file, genes=expected.genes or bool(spec.labels)):
        case "arff":
            return read_arff(file)
        case "libsvm":
            return read_libsvm(file)
        case "mtx":
            return _named(read_matrix_market(file), spec)
        case "unitigs":
            return read_unitigs(file)
        case "raw":
            return read_raw(file, with_phenotype=not spec.labels)
        case "vcf":
            return read_vcf(file, expected)
        case "rtab":
            return read_rtab(
                file, find_separator(file, spec.separator, fallback=" "), spec.skip_rows, expected
            )
        case "roary":
            return read_roary(file, find_separator(file, spec.separator), spec.skip_rows)
    separator = find_separator(file, spec.separator)
    table = table_from_rows(split_lines(file.lines(), separator), spec, expected, (file, separator))
    return tidy_redcap(replace(table, style=separator).without_blank_columns(), spec)


def _named(table: Table, spec: DataSpec) -> Table:
    if spec.column_names is None:
        return with_names(table, None)
    with errors_about(spec.column_names):
        lines = open_text(spec.column_names, spec.encoding).lines()
    return with_names(table, [line for line in lines if not line.isspace()])


def _format_of_text(file: TextFile, *, genes: bool) -> FileFormat:
    first = next((line for line in file.head if not line.startswith("%")), "").lstrip().casefold()
    if first.startswith("##fileformat=vcf"):
        return "vcf"
    if file.head[0].startswith(MATRIX_MARKET):
        return "mtx"
    if is_raw_header(file.head[0]):
        return "raw"
    if is_unitig_list(file.head):
        return "unitigs"
    if first.startswith("@relation"):
        return "arff"
    if any(map(is_roary_header, file.head)):
        return "roary"
    # With its own target column, it is a table whose samples are genes.
    if genes and _GENE_CORNER.match(first):
        return "rtab"
    return "libsvm" if is_libsvm(file.head) else "delimited"
