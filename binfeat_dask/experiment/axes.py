"""From the axes as a job or the command line writes them to the grid's pipelines."""

import ast
import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, product
from typing import Any

from binfeat_dask.errors import InputError
from binfeat_dask.methods.parts import PATH, is_part, pinned
from binfeat_dask.methods.plug_ins import find_plug_in
from binfeat_dask.methods.registry import NONE, Axis, Method, find_method
from binfeat_dask.steps.pipeline import BASELINE, Pipeline, chain_label
from binfeat_dask.steps.step import WORDS, Step

Steps = tuple[Step, ...]
# Holds the name of a step that was written as a call, which may have a parameter named "method".
_NAME = ""


def expand_axis(entries: str | list[Any], axis: Axis) -> list[Steps]:
    """Every grid point of an axis, once.

    >>> [chain_label(steps) for steps in expand_axis("none, pca(n_components=[2, 5])>umap", Axis.EXTRACTOR)]
    ['none', 'pca(n_components=2)>umap', 'pca(n_components=5)>umap']
    """
    listed = [entries] if isinstance(entries, str) else entries
    chains = {chain_label(steps): steps for entry in listed for steps in _points(entry, axis)}
    if not chains:
        raise InputError(f"the list of {axis}s is empty. Name one, or leave the list out for the default.")
    for label, steps in chains.items():
        if axis != Axis.EXTRACTOR and len(steps) > 1:
            raise InputError(f"{label} is a chain, and only extractors form chains. List the {axis}s apart.")
        if axis == Axis.CLASSIFIER and not steps:
            raise InputError("a pipeline needs a classifier. Take 'none' out of the classifiers.")
        if any(step.steering.include for step in dropwhile(lambda step: step.method.selects, steps)):
            raise InputError(f"in {label}, no column of `include` is left to choose. Put the selector first.")
    return list(chains.values())


def combine(extractors: list[Steps], oversamplers: list[Steps], classifiers: list[Steps]) -> list[Pipeline]:
    """The whole grid, in an order that keeps pipelines with a common beginning together."""
    pipelines = []
    for extractor, oversampler, (classifier,) in product(extractors, oversamplers, classifiers):
        if not oversampler:
            # With nothing to balance the rows, a selector's two orders are one pipeline.
            extractor = tuple(step.without("fit_on") if step.method.selects else step for step in extractor)
        pipelines.append(Pipeline(extractor, oversampler[0] if oversampler else None, classifier))
    return list(dict.fromkeys(pipelines))


def parse_pipeline(written: Sequence[str]) -> Pipeline:
    """From the extractor, oversampler and classifier that a user wrote. A store's come from its manifest."""
    first, *rest = written
    if first.startswith(f"{BASELINE}("):
        (columns,) = csv.reader([first[len(BASELINE) + 1 : -1]], skipinitialspace=True)
        return replace(parse_pipeline([NONE, *rest]), baseline=tuple(columns))
    extractors, oversampler, (classifier,) = (
        expand_axis(text, axis)[0] for text, axis in zip(written, Axis, strict=True)
    )
    return Pipeline(extractors, oversampler[0] if oversampler else None, classifier)


def step_of(name: str, parameters: dict[str, Any], axis: Axis) -> Step:
    return Step(_method(name, axis), _plain(parameters))


def parameters_in(label: str) -> dict[str, Any]:
    """Of one step. Its method is not looked for, since a plug-in may be gone."""
    ((table,),) = _parse(label, Axis.CLASSIFIER)
    return {name: value for name, value in table.items() if name != _NAME}


def _method(name: str, axis: Axis) -> Method:
    return find_plug_in(name, axis) if "." in name else find_method(name, axis)


def _points(entry: Any, axis: Axis) -> Iterable[Steps]:
    if isinstance(entry, str):
        return [steps for links in _parse(entry, axis) for steps in _points(links, axis)]
    if isinstance(entry, list | tuple):
        return [tuple(chain(*links)) for links in product(*(_points(link, axis) for link in entry))]
    key = _NAME if isinstance(entry, dict) and _NAME in entry else "method"
    if not isinstance(entry, dict) or not isinstance(entry.get(key), str):
        example = '"pca" or { method = "pca", n_components = 5 }'
        raise InputError(f"cannot read the {axis} {entry!r}. Give a name or an import path, like {example}.")
    choices = {name: value if isinstance(value, list) else [value] for name, value in entry.items()}
    (name,) = choices.pop(key)
    if name == NONE:
        if choices:
            raise InputError(f"the {axis} 'none' takes no parameters. Remove {', '.join(choices)}.")
        return [()]
    method = _method(name, axis)
    for parameter, values in choices.items():
        if not values:
            raise InputError(f"{axis} {name}: the list for {parameter} is empty. Give it a value.")
    steps = [
        Step(method, dict(zip(choices, map(_plain, values), strict=True)))
        for values in product(*choices.values())
    ]
    usual = [step.method.selects and step.parameters.get("fit_on") == "original" for step in steps]
    return [(step.without("fit_on") if drop else step,) for step, drop in zip(steps, usual, strict=True)]


def _plain(value: Any) -> Any:
    """A value that a label can spell out in full, since the label is the step's identity."""
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, dict):
        table = {str(key): _plain(value[key]) for key in sorted(value, key=str)}
        return pinned(table) if is_part(table) else table
    if type(value).__module__ == "numpy" and value.ndim == 0:
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"a parameter cannot be a {type(value).__name__}. Use numbers, text, lists and tables of those, "
        "or set it inside a class of your own."
    )


def _parse(text: str, axis: Axis) -> list[list[dict[str, Any]]]:
    """Read `a, b(x=1)>c` as chains of tables. Python's parser does it, and nothing is evaluated."""
    try:
        tree = ast.parse(f"[{text}]", mode="eval").body
        if not isinstance(tree, ast.List):
            raise ValueError(text)
        return [[_table(link) for link in _links(entry)] for entry in tree.elts]
    except (SyntaxError, ValueError, TypeError) as error:
        raise InputError(
            f"cannot read the {axis}s {text!r}. Write names with commas between, parameters as in "
            "'umap(n_neighbors=50)' and chains as in 'chi2(k=10)>pca'."
        ) from error


def _links(entry: ast.expr) -> list[ast.expr]:
    if isinstance(entry, ast.Compare) and all(isinstance(sign, ast.Gt) for sign in entry.ops):
        return [entry.left, *entry.comparators]
    return [entry]


def _table(link: ast.expr) -> dict[str, Any]:
    call = link if isinstance(link, ast.Call) else ast.Call(link, [], [])
    if call.args or not all(setting.arg for setting in call.keywords):
        raise ValueError("a parameter has no name")
    values = {str(setting.arg): ast.literal_eval(_Words().visit(setting.value)) for setting in call.keywords}
    return values | {_NAME: ast.unparse(call.func)}


class _Words(ast.NodeTransformer):
    """Text needs no quotes."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(WORDS.get(node.id, node.id))

    def visit_Call(self, node: ast.Call | ast.Attribute) -> ast.expr:
        """An estimator within an estimator, or a function, by its import path."""
        table = _table(node)
        if "." not in (path := table.pop(_NAME)):
            raise ValueError(path)
        return _Words().visit(ast.parse(repr(table | {PATH: path}), mode="eval").body)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return self.visit_Call(node)
