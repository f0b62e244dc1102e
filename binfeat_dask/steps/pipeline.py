"""The steps of a cell, in order."""

from dataclasses import dataclass, replace
from functools import cached_property

from binfeat_dask.methods.registry import NONE
from binfeat_dask.steps.steering import UNSTEERED, Steering
from binfeat_dask.steps.step import Step

BASELINE = "baseline"


@dataclass(frozen=True)
class Pipeline:
    extractors: tuple[Step, ...]
    oversampler: Step | None
    classifier: Step
    # If any are named, it sees only these of the file's columns, and has no extractor.
    baseline: tuple[str, ...] = ()

    @property
    def chains(self) -> tuple[tuple[Step, ...], ...]:
        """The steps on each of the grid's three axes."""
        return self.extractors, (self.oversampler,) if self.oversampler else (), (self.classifier,)

    @property
    def steps(self) -> tuple[Step, ...]:
        return sum(self.chains, ())

    @property
    def is_tuned_model(self) -> bool:
        return self.classifier.method.is_tuned_member and not (self.extractors or self.oversampler)

    @property
    def marks_gaps(self) -> bool:
        """Whether its classifier is told which values were missing. After an extractor, none is."""
        step = self.classifier
        return step.method.is_tuned_member and not self.extractors and step.parameters.get("gaps", True)

    @property
    def steering(self) -> Steering:
        return next((step.steering for step in self.extractors if any(step.steering)), UNSTEERED)

    @property
    def without_gaps(self) -> "Pipeline":
        """The same, but not told."""
        step = Step(self.classifier.method, self.classifier.parameters | {"gaps": False})
        return replace(self, classifier=step) if self.marks_gaps else self

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Its extractor, oversampler and classifier, for display and for the store."""
        first, *rest = map(chain_label, self.chains)
        return baseline_label(self.baseline) if self.baseline else first, *rest

    @property
    def written(self) -> tuple[str, ...]:
        """As a user would type the three. A baseline's label leaves out the quotes that a column may need."""
        columns = [
            '"{}"'.format(name.replace('"', '""')) if {",", '"'} & {*name} else name for name in self.baseline
        ]
        return (baseline_label(columns), *self.labels[1:]) if columns else self.labels


def chain_label(steps: tuple[Step, ...]) -> str:
    return ">".join(step.label for step in steps) or NONE


def baseline_label(columns: tuple[str, ...] | list[str]) -> str:
    return f"{BASELINE}({', '.join(columns)})"
