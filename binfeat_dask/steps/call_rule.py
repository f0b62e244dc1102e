"""What the user asks of the cut-off on a delivered risk."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from binfeat_dask.errors import InputError
from binfeat_dask.steps.step import PREVALENCE

OWN = "pipeline"


@dataclass(frozen=True)
class Rule:
    """How a delivered risk becomes a call: at a risk, at the prevalence, or as the pipeline itself calls."""

    cutoff: float | str = PREVALENCE
    min_sensitivity: float | None = None

    def check(self, n_classes: int) -> None:
        if n_classes > 2 and self not in (Rule(PREVALENCE), Rule(OWN)):
            raise InputError(
                "this cut-off needs two classes. Run the job with --positive, into another --out."
            )

    @staticmethod
    def of_classifier(settings: dict[str, Any]) -> "Rule":
        """Its own call if the user set its threshold."""
        is_set = settings.get("threshold", PREVALENCE) != PREVALENCE or "min_sensitivity" in settings
        return Rule(OWN if is_set else PREVALENCE)

    @staticmethod
    def asked(cutoff: float | str | None, min_sensitivity: float | None = None) -> "Rule | None":
        """From a user's options, if either is given."""
        if min_sensitivity is not None:
            if cutoff is not None:
                raise InputError("--cutoff and --min-sensitivity each set the cut-off. Give only one.")
            if not 0 < min_sensitivity <= 1:
                raise InputError(f"min_sensitivity cannot be {min_sensitivity!r}. Give a share, such as 0.9.")
            return Rule(min_sensitivity=min_sensitivity)
        if cutoff is None or cutoff in (PREVALENCE, OWN):
            return Rule(cutoff) if cutoff else None
        with suppress(ValueError):
            if 0 < float(cutoff) < 1:
                return Rule(float(cutoff))
        raise InputError(
            f"the cut-off cannot be {cutoff!r}. Give a risk between 0 and 1, {PREVALENCE!r} or {OWN!r}."
        )
