"""A pipeline's name: its three labels joined with `+`, as in `pca+smote+rf`."""

import re
from collections.abc import Sequence

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods.registry import METHODS, NONE
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.manifest import Manifest

_FIT_ON = re.compile(r"\(fit_on=resampled\)|, fit_on=resampled|fit_on=resampled, ")


def pipeline_name(labels: Sequence[str]) -> str:
    return ENSEMBLE[2] if tuple(labels) == ENSEMBLE else "+".join(labels)


def steps_in_words(manifest: Manifest, labels: Sequence[str]) -> str:
    """As in "SMOTE, then random forest"."""
    return ", then ".join(
        METHODS[step.method].in_words + step.label.removeprefix(step.method).replace("(", " (", 1)
        if step.method in METHODS
        else step.label
        for label in labels
        for step in manifest.chains[label]
    )


def swapped(labels: tuple[str, ...], axis: int, level: str) -> tuple[str, ...]:
    extractor, *rest = (level if at == axis else label for at, label in enumerate(labels))
    # With no oversampler a selector's two orders are one pipeline, whose label names neither.
    return (_FIT_ON.sub("", extractor) if rest[0] == NONE else extractor, *rest)


def find_pipeline(text: str, known: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The labels of the known pipeline with this name. Spaces need not match.

    >>> find_pipeline("pca + none + svm(C=1e+20,gamma=1)", [("pca", "none", "svm(C=1e+20, gamma=1)")])
    ('pca', 'none', 'svm(C=1e+20, gamma=1)')
    """
    # Whole names are matched, since a label may itself hold a plus.
    by_name = {name(labels): labels for labels in known for name in (pipeline_name, "+".join)}
    if text in by_name:
        return by_name[text]
    alike = [labels for name, labels in by_name.items() if "".join(name.split()) == "".join(text.split())]
    if len(alike) == 1:
        return alike[0]
    if text == ENSEMBLE[2]:
        raise InputError(
            "there is no ensemble here. To get one, run the job with --ensemble and at least two pipelines."
        )
    raise InputError(
        f"there is no pipeline {text!r}. Name one as extractor+oversampler+classifier. "
        f"{suggest(text, by_name)}"
    )
