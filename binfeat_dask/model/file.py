"""A model's file: a zip of JSON and plain arrays. It names no code, only the kinds that are listed here."""

import json
import zipfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import BaseModel, ValidationError

import binfeat_dask
from binfeat_dask.data.formats.files import check_archive
from binfeat_dask.errors import InputError
from binfeat_dask.methods.stages import UnsavableError
from binfeat_dask.model.standalone import StandaloneModel

# Raise it when an earlier release would misread a new file. Every release reads all earlier formats.
FORMAT = 1
SUFFIX = ".binfeat"
MODEL, _CARD = "model.json", "card.txt"
# The documentation declares each kind's fields, and a test holds these classes to it.
KINDS = {
    "model": "model.standalone.StandaloneModel",
    "card": "model.standalone.Card",
    "codebook": "data.codebook.Codebook",
    "chain": "model.saving.Chain",
    "cutoff": "steps.cutoff.Cutoff",
    "blend": "model.ensemble.Blend",
    "risk": "model.risk.RiskModel",
    "rule": "steps.call_rule.Rule",
    "fill": "methods.stages.columnwise.Fill",
    "take": "methods.stages.Columnwise",
    "encode": "methods.stages.columnwise.Encode",
    "curves": "methods.stages.columnwise.Curves",
    "cuts": "methods.stages.columnwise.Cuts",
    "linear": "methods.stages.scoring.Linear",
    "projection": "methods.stages.scoring.Projection",
    "likelihoods": "methods.stages.scoring.Likelihoods",
    "link": "methods.stages.scoring.Link",
    "duels": "methods.stages.scoring.Duels",
    "beside": "methods.stages.scoring.Beside",
    "forest": "methods.stages.branching.Forest",
    "tree": "methods.stages.branching.DecisionTree",
    "vote": "methods.classifiers.knn.Vote",
    "support_vectors": "methods.classifiers.svm.SupportVectors",
    "likeness": "methods.stages.likeness.Likeness",
    "tsne": "methods.extractors.tsne.TSNEPlacing",
    "umap": "methods.extractors.umap.UMAPPlacing",
}
# The words that a kind's fields may hold. Another would be taken for one of these.
WORDS = {
    "rule": ("prevalence", "pipeline"),
    "link": ("softmax", "logistic", "shares"),
    "support_vectors": ("rbf", "poly", "sigmoid"),
    "likeness": ("rbf", "tanimoto"),
    **dict.fromkeys(("vote", "tsne", "umap"), ("euclidean", "hamming", "jaccard")),
}
_KIND_OF = {f"binfeat_dask.{path}": kind for kind, path in KINDS.items()}


class _NewerError(Exception):
    """The file has a format, a kind, a field or a word that this release does not know."""


def class_of(kind: str) -> Any:
    module, _, name = KINDS[kind].rpartition(".")
    return getattr(import_module(f"binfeat_dask.{module}"), name)


def write_archive(model: Any, file: IO[bytes], *, compress: bool = True) -> None:
    """The same model always gives the same bytes."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}
    content = {"format": FORMAT, "binfeat": binfeat_dask.__version__, "model": _plain(model, arrays)}
    texts = {_CARD: f"{model}\n", MODEL: json.dumps(content, allow_nan=False)}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED * compress, compresslevel=1) as archive:
        for name, text in texts.items():
            with archive.open(name, "w") as part:
                part.write(text.encode())
        for name, array in arrays.values():
            with archive.open(name, "w", force_zip64=array.nbytes > 1 << 30) as part:
                np.lib.format.write_array(part, array, allow_pickle=False)


def _plain(value: Any, arrays: dict[int, tuple[str, np.ndarray]]) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.ndarray):
        # The members of an ensemble may share one.
        return {"array": arrays.setdefault(id(value), (f"{len(arrays)}.npy", value))[0]}
    if isinstance(value, tuple | list):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": str(value)}
    if isinstance(value, str | int | float | None):
        return value
    if (kind := _KIND_OF.get(f"{type(value).__module__}.{type(value).__name__}")) is None:
        raise UnsavableError(f"{type(value).__name__} is not one of the stages that a model file can hold")
    if isinstance(value, BaseModel):
        return {"kind": kind, **json.loads(value.model_dump_json(exclude_defaults=True))}
    return {"kind": kind} | {
        field.name: _plain(getattr(value, field.name), arrays) for field in fields(value)
    }


def load_model(path: str | Path) -> StandaloneModel:
    """A model that `export` wrote. No code from the file is run."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no model file or folder {str(path)!r}. Check the path.")
    try:
        with path.open("rb") as file:
            model = read_archive(file)
        if not isinstance(model, StandaloneModel):
            raise TypeError("it holds no model")
        return model
    except _NewerError as error:
        raise InputError(
            f"{path} has {error}, which this binfeat ({binfeat_dask.__version__}) cannot read, so a newer "
            "one wrote it. Upgrade binfeat."
        ) from error
    except PermissionError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from error
    except ImportError:
        raise
    # Zip, JSON and NumPy each have errors of their own for a damaged file.
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} is damaged, or is not a model that binfeat export wrote ({cause}). "
            "Copy it again, or export it anew."
        ) from error


def read_archive(file: IO[bytes]) -> Any:
    check_archive(file)
    with zipfile.ZipFile(file) as archive:
        content = json.loads(archive.read(MODEL))
        if content["format"] > FORMAT:
            raise _NewerError(f"format {content['format']}")
        return _built(content["model"], archive, {})


def _built(value: Any, archive: zipfile.ZipFile, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_built(item, archive, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "kind" not in value:
        return float(value["number"]) if "number" in value else _array(value["array"], archive, arrays)
    if (kind := value.pop("kind")) not in KINDS:
        raise _NewerError(f"a part of the kind {kind!r}")
    made = class_of(kind)
    if issubclass(made, BaseModel):
        return _validated(made, kind, value)
    if unknown := value.keys() - [field.name for field in fields(made)]:
        raise _NewerError(f"the field {min(unknown)!r} in its {kind}")
    for name, item in value.items():
        if isinstance(item, str) and item not in WORDS.get(kind, [item]):
            raise _NewerError(f"the {name} {item!r} in its {kind}")
    indices = [field.name for field in fields(made) if field.type in (int, int | None, tuple[int, ...])]
    value |= {name: _whole(value[name], name) for name in indices if name in value}
    return made(**{name: _built(item, archive, arrays) for name, item in value.items()})


def _whole(value: Any, name: str) -> Any:
    """JSON has one kind of number, so another program may write 1 as 1.0."""
    if isinstance(value, list):
        return [_whole(item, name) for item in value]
    if value is not None and not (isinstance(value, int | float) and value % 1 == 0):
        raise ValueError(f"{name} is {value!r}, and must be a whole number")
    return value if value is None else int(value)


def _validated(made: type[BaseModel], kind: str, value: dict[str, Any]) -> BaseModel:
    try:
        return made.model_validate(value, extra="forbid")
    except ValidationError as error:
        if (first := error.errors()[0])["type"] not in ("extra_forbidden", "enum", "literal_error"):
            raise
        name, is_new = first["loc"][-1], first["type"] == "extra_forbidden"
        what = f"field {name!r}" if is_new else f"{name} {first['input']!r}"
        raise _NewerError(f"the {what} in its {kind}") from error


def _array(name: str, archive: zipfile.ZipFile, arrays: dict[str, np.ndarray]) -> np.ndarray:
    if name not in arrays:
        with archive.open(name) as part:
            arrays[name] = np.lib.format.read_array(part, allow_pickle=False)
            # Its checksum is only compared at its end.
            if part.read(1):
                raise ValueError(f"{name} is too long")
    return arrays[name]
