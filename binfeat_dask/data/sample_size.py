"""Whether there are rows enough for the candidate predictors, by the criteria of Riley et al. (2020)."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, exp, log

from binfeat_dask.data.codebook import Codebook, Kind
from binfeat_dask.data.wording import count

CITATION = (
    "Riley et al. 2020. Calculating the sample size required for developing a clinical prediction model. "
    "BMJ 368."
)
# The paper's values, for when no earlier model says what R² to expect.
_SHARE_EXPLAINED, _SHRINKAGE, _OPTIMISM, _MARGIN = 0.15, 0.9, 0.05, 0.05


def rows_needed(n_parameters: int, prevalence: float, r_squared: float | None = None) -> int:
    """For little overfitting, little optimism, and an overall risk within 0.05. R² is Cox and Snell's."""
    most = 1 - exp(2 * (prevalence * log(prevalence) + (1 - prevalence) * log(1 - prevalence)))
    r_squared = r_squared or _SHARE_EXPLAINED * most
    shrinkages = (_SHRINKAGE, r_squared / (r_squared + _OPTIMISM * most))
    sizes = [n_parameters / ((factor - 1) * log(1 - r_squared / factor)) for factor in shrinkages]
    return ceil(max(*sizes, (1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)))


@dataclass(frozen=True)
class SampleSize:
    n_rows: int
    # The events are the rows of the rarest class.
    event: str
    n_events: int
    # A category counts once for each level but the first.
    n_parameters: int

    @classmethod
    def of(cls, book: Codebook, class_counts: Mapping[str, int]) -> "SampleSize":
        levels = [len(entry.levels) for entry in book.entries.values() if entry.kind == Kind.CATEGORY]
        n_parameters = len(book.columns) - len(levels) + sum(max(size - 1, 0) for size in levels)
        event = min(filter(class_counts.get, class_counts), key=class_counts.__getitem__)
        return cls(sum(class_counts.values()), event, class_counts[event], max(n_parameters, 1))

    @property
    def events_per_parameter(self) -> float:
        return self.n_events / self.n_parameters

    @property
    def n_rows_needed(self) -> int:
        return rows_needed(self.n_parameters, self.n_events / self.n_rows)

    @property
    def n_parameters_allowed(self) -> int:
        prevalence = self.n_events / self.n_rows
        if rows_needed(1, prevalence) > self.n_rows:
            return 0
        # Beyond the floor that the overall risk sets, the need grows in step with the parameters.
        return max(1, int(self.n_rows * 1e6 / rows_needed(10**6, prevalence)))

    @property
    def in_words(self) -> str:
        ratio = f"{self.events_per_parameter:{',.0f' if self.events_per_parameter >= 10 else '.2g'}}"
        events = (
            f"Sample size: there are {count(self.n_events, 'event')} (rows of the class {self.event!r}) for "
            f"{count(self.n_parameters, 'candidate parameter')} (coefficients that a regression would "
            f"need), or {ratio} for each."
        )
        needed = f"the criteria of Riley et al. (2020), which ask for {self.n_rows_needed:,} rows"
        if self.n_rows >= self.n_rows_needed:
            return f"{events} That meets {needed}."
        allowed = self.n_parameters_allowed
        enough = f"enough for {count(allowed, 'parameter')}" if allowed else "too few for even one parameter"
        return (
            f"{events} That falls short of {needed}; by those criteria, {self.n_rows:,} rows are {enough}. "
            "The score is still a fair estimate, but another sample could give quite a different model, "
            "with other columns."
        )
