"""A method with the parameters that the user set."""

import keyword
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods import notebook_code
from binfeat_dask.methods.parts import PATH, built, is_part, paths_in
from binfeat_dask.methods.registry import Axis, Method
from binfeat_dask.steps.steering import Steering

FIT_ON = ("original", "resampled")
PREVALENCE, TUNED = "prevalence", "tuned"
WORDS = {"true": True, "false": False, "inf": float("inf"), "nan": float("nan")}
_OF_FOLD = ("n_levels", "n_forced")
_KEYED_BY_CLASS = ("class_weight", "sampling_strategy")


@dataclass(frozen=True, eq=False)
class Step:
    method: Method
    parameters: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def label(self) -> str:
        settings = ", ".join(f"{name}={as_typed(value)}" for name, value in sorted(self.parameters.items()))
        return f"{self.method.name}({settings})" if settings else self.method.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and (self.method, self.label) == (other.method, other.label)

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def k(self) -> int:
        """How many columns a selector keeps."""
        return self.parameters.get("k") or self.method.defaults["k"]

    @property
    def fits_on_resampled(self) -> bool:
        return self.method.selects and self.parameters.get("fit_on") == "resampled"

    @property
    def steering(self) -> Steering:
        return Steering.of(self.parameters if self.method.is_steered else {})

    @cached_property
    def cut(self) -> dict[str, Any]:
        """The settings that say where a classifier's scores are cut."""
        if self.method.axis != Axis.CLASSIFIER:
            return {}
        names = _of_the_grid(self.method).keys() - {"gaps"}
        return {name: value for name, value in self.parameters.items() if name in names}

    @property
    def threshold(self) -> Any:
        return self.cut.get("threshold", _of_the_grid(self.method).get("threshold"))

    @cached_property
    def fit(self) -> "Step":
        """Without the settings that leave it the same fit: the grid's own, and its place on a path."""
        return self.without(*_of_the_grid(self.method), *self.method.path_parameters)

    @cached_property
    def uncut(self) -> "Step":
        return self.without(*self.cut) if self.cut else self

    @property
    def is_tuned(self) -> bool:
        """Whether inner folds choose its cut-off."""
        return self.cut.get("threshold") == TUNED or "min_sensitivity" in self.cut

    def __reduce__(self) -> tuple[Any, ...]:
        # What is cached need not travel with every cell.
        paths = (self.method.path, *paths_in(self.parameters))
        code = {path: notebook_code.defined[path] for path in paths if path in notebook_code.defined}
        return _arrived, (self.method, self.parameters, code)

    def without(self, *names: str) -> "Step":
        return Step(
            self.method, {name: value for name, value in self.parameters.items() if name not in names}
        )

    def build(self, classes: tuple[str, ...] = (), **offered: Any) -> Any:
        """The estimator. It takes those `offered` parameters that it has and that the user left unset."""
        parameters = self.without(*_of_the_grid(self.method)).parameters
        for name in _KEYED_BY_CLASS:
            if classes and isinstance(parameters.get(name), dict):
                parameters[name] = self._by_code(name, classes)
        estimator = self.method.estimator(**built(parameters, offered.get("random_state")))
        known = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else self.method.defaults
        for name, value in offered.items():
            if name in known and name not in parameters:
                setattr(estimator, name, value)
        return estimator

    def _by_code(self, name: str, classes: tuple[str, ...]) -> dict[int, Any]:
        """Users write their labels; estimators see each label's position."""
        by_label = {str(label): value for label, value in self.parameters[name].items()}
        if unknown := by_label.keys() - classes:
            label = min(unknown)
            raise InputError(f"{name} names {label!r}, which is not a class. {suggest(label, classes)}")
        return {classes.index(label): value for label, value in by_label.items()}


def _arrived(method: Method, parameters: dict[str, Any], code: dict[str, Any]) -> Step:
    notebook_code.defined.update(code)
    return Step(method, parameters)


def _of_the_grid(method: Method) -> dict[str, Any]:
    """The settings that the grid acts on, not the estimator. An estimator's own `threshold` stays its own."""
    if method.is_tuned_member:
        return {"threshold": PREVALENCE, "min_sensitivity": None, "gaps": True}
    if method.axis == Axis.CLASSIFIER:
        return {name: None for name in ("threshold", "min_sensitivity") if name not in method.defaults}
    steering = dict.fromkeys(Steering._fields * method.is_steered, ())
    return {"fit_on": FIT_ON[0], **steering} if method.selects else {}


def settable(method: Method) -> dict[str, Any]:
    """The parameters that a job may set, with their defaults. Each fold sets a few from its own rows."""
    own = {name: value for name, value in method.defaults.items() if name not in _OF_FOLD or method.plug_in}
    return own | _of_the_grid(method)


def as_typed(value: Any) -> str:
    """A value as it would be typed on the command line."""
    if is_part(value):
        settings = ", ".join(f"{name}={as_typed(value[name])}" for name in sorted(value) if name != PATH)
        return f"{value[PATH]}({settings})" if settings else value[PATH]
    if any(paths_in(value)):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {as_typed(item)}" for key, item in value.items()) + "}"
        return f"({', '.join(map(as_typed, value))}{',' * (len(value) == 1)})"
    bare = isinstance(value, str) and value.isidentifier() and not keyword.iskeyword(value)
    return value if bare and value not in WORDS else repr(value)
