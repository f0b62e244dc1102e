"""A pipeline's name: its three labels joined with `+`, as in `pca+smote+rf`."""

from collections.abc import Sequence

from binfeat_dask.errors import InputError, suggest


def pipeline_name(labels: Sequence[str]) -> str:
    return "+".join(labels)


def find_pipeline(text: str, known: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The labels of the known pipeline with this name. Spaces need not match.

    >>> find_pipeline("pca + none + svm(C=1e+20,gamma=1)", [("pca", "none", "svm(C=1e+20, gamma=1)")])
    ('pca', 'none', 'svm(C=1e+20, gamma=1)')
    """
    # Whole names are matched, since a label may itself hold a plus.
    by_name = {pipeline_name(labels): labels for labels in known}
    if text in by_name:
        return by_name[text]
    alike = [labels for name, labels in by_name.items() if "".join(name.split()) == "".join(text.split())]
    if len(alike) == 1:
        return alike[0]
    raise InputError(
        f"there is no pipeline {text!r}. Name one as extractor+oversampler+classifier. "
        f"{suggest(text, by_name)}"
    )
