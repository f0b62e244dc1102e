"""Sixteen numbers as one value inside a kernel, for loops that the compiler does not vectorise by itself.

Operators act lane by lane, and a number beside lanes is repeated in their type. Integers count as signed, but
`>>` shifts in zeros. LLVM maps all this to the registers of any processor, and rounds as it does for scalars.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
PLACES = np.arange(LANES)

_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _primitive(typer: Callable[..., Any]) -> Any:
    """The typer gives a signature, and a function that emits the code."""
    return intrinsic(typer)


def _cast(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(given, Lanes):
        return value
    if not isinstance(wanted, Lanes):
        return context.cast(builder, value, given, wanted)
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, LANES)(None))


def _common(*operands: Any) -> Lanes | None:
    kinds = {operand for operand in operands if isinstance(operand, Lanes)}
    return kinds.pop() if len(kinds) == 1 else None


def _call(builder: Any, name: str, vector: Any, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions, in its form for this vector."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define(function: Any, on_integers: str, on_floats: str, comparison: str = "") -> None:
    def typer(left: Any, right: Any) -> Lanes | None:
        lanes = _common(left, right)
        return Lanes(types.boolean) if lanes and comparison else lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _common(*signature.args)
        assert lanes is not None
        instruction = getattr(builder, on_floats if isinstance(lanes.dtype, types.Float) else on_integers)
        operands = (
            _cast(context, builder, *pair, lanes) for pair in zip(arguments, signature.args, strict=True)
        )
        return (partial(instruction, comparison) if comparison else instruction)(*operands)

    type_callable(function)(lambda _: typer)
    for operands in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *operands)(emit)


for _name, _instructions in {
    "add": ("add", "fadd"),
    "iadd": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "and_": ("and_", ""),
    "or_": ("or_", ""),
    "lshift": ("shl", ""),
    "rshift": ("lshr", ""),
}.items():
    _define(getattr(operator, _name), *_instructions)
for _name, _sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), "icmp_signed", "fcmp_ordered", _sign)


@_primitive
def repeat(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _cast(context, builder, arguments[0], number, signature.return_type)

    return Lanes(types.unliteral(number))(number), emit


@_primitive
def where(_: Any, flags: Any, chosen: Any, other: Any) -> Any:
    """Also of single numbers, so that one formula serves both. It never becomes a branch."""
    kind = types.unliteral(chosen)
    if isinstance(flags, Lanes):
        kind = _common(chosen, other) or Lanes(kind)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        selected = builder.select(
            arguments[0],
            _cast(context, builder, arguments[1], chosen, kind),
            _cast(context, builder, arguments[2], other, kind),
        )
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return kind(flags, chosen, other), emit


@_primitive
def as_floats(_: Any, numbers: Any) -> Any:
    """As float64. Integer lanes must fit in 32 bits, since most processors convert no wider ones."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = context.get_value_type(signature.return_type)
        if not isinstance(numbers, Lanes):
            return builder.sitofp(arguments[0], floats)
        if isinstance(numbers.dtype, types.Integer):
            return builder.sitofp(builder.trunc(arguments[0], ir.VectorType(_INDEX, LANES)), floats)
        return arguments[0] if numbers.dtype == types.float64 else builder.fpext(arguments[0], floats)

    return Lanes(types.float64)(numbers) if isinstance(numbers, Lanes) else types.float64(types.int64), emit


@_primitive
def as_bits(_: Any, flags: Any) -> Any:
    """The first lane gives the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(flags), emit


@_primitive
def as_flags(_: Any, word: Any) -> Any:
    """Undoes `as_bits`. Higher bits are ignored."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = context.get_value_type(signature.return_type)
        return builder.bitcast(builder.trunc(arguments[0], ir.IntType(LANES)), flags)

    return Lanes(types.boolean)(types.uint64), emit


@_primitive
def ones_in_each(_: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "ctpop", arguments[0].type, arguments[0].type, arguments[0])

    return words(words), emit


def _reduction(on_integers: str, on_floats: str) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0].type
            name = on_floats if isinstance(lanes.dtype, types.Float) else on_integers
            result = _call(builder, f"vector.reduce.{name}", vector, vector.element, arguments[0])
            if name == on_floats:
                result.fastmath.add("nnan")
            return result

        return lanes.dtype(lanes), emit

    return _primitive(reduce)


# No lane may hold NaN.
greatest = _reduction("smax", "fmax")
least = _reduction("smin", "fmin")
# Of integers.
summed = _reduction("add", "")


def _locate(context: Any, builder: Any, array: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """Where the lanes start, whether all of them lie within the array, and which do."""
    if array.ndim != 1 or array.layout != "C":
        raise TypeError("Lanes need a contiguous array of one dimension.")
    parts, start = context.make_array(array)(context, builder, arguments[0]), arguments[1]
    vector = context.get_value_type(Lanes(array.dtype))
    pointer = builder.bitcast(builder.gep(parts.data, [start]), vector.as_pointer())
    n_left = builder.sub(builder.extract_value(parts.shape, 0), start)
    limits = _cast(context, builder, n_left, types.int64, Lanes(types.int64))
    within = builder.icmp_signed("<", limits.type(PLACES.tolist()), limits)
    return pointer, builder.icmp_signed(">=", n_left, n_left.type(LANES)), within


@_primitive
def load(_: Any, array: Any, start: Any) -> Any:
    """Lanes past the array's end are 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, fits, within = _locate(context, builder, array, arguments)
        vector = context.get_value_type(signature.return_type)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(fits, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=1, typ=vector), result)
            with part:
                loaded = _call(
                    builder, "masked.load", vector, vector, pointer, _INDEX(1), within, vector(None)
                )
                builder.store(loaded, result)
        return builder.load(result)

    return Lanes(array.dtype)(array, types.int64), emit


@_primitive
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Lanes past the array's end are dropped."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, fits, within = _locate(context, builder, array, arguments)
        value = arguments[2]
        with builder.if_else(fits, likely=True) as (whole, part):
            with whole:
                builder.store(value, pointer, align=1)
            with part:
                _call(builder, "masked.store", value.type, ir.VoidType(), value, pointer, _INDEX(1), within)

    return types.void(array, types.int64, Lanes(array.dtype)), emit


@_primitive
def singly(_: Any, number: Any) -> Any:
    """The integer itself. A loop that uses it is not vectorised, since gathering is slower than loading."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        return builder.asm(ir.FunctionType(kind, [kind]), "", "=r,0", arguments, side_effect=False)

    return number(number), emit
