"""Eight float32 values that a kernel treats as one, for loops that must keep their sums in vector registers.

The compiler vectorises simple loops by itself, but not small matrix products. LLVM maps these lanes onto whatever
vector unit the processor has. `+`, `-`, `*` and `/` work lane by lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 8

# Kernels call an intrinsic without its first parameter, which numba's own annotations do not say.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_FAST = ("fast",)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
_flat = types.Array(types.float32, 1, "C", readonly=True)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, args: Any, count: int) -> Any:
    """Skips NumPy's wrapping of negative indices, which costs more than the load, but obeys NUMBA_BOUNDSCHECK."""
    fields, start = context.make_array(_flat)(context, builder, args[0]), args[1]
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed("<", start, start.type(0))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is negative",))
        cgutils.do_boundscheck(context, builder, builder.add(start, start.type(count - 1)), fields.nitems)
    return builder.gep(fields.data, [start], inbounds=True)


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)([0] * LANES))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array[start : start + LANES]` of a flat float32 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(_address(context, builder, args, LANES), _VECTOR.as_pointer()), align=4)

    return _lanes(_flat, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """`array[start : start + LANES] = value`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, args, LANES)
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.none(_flat, types.intp, _lanes), emit


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, args, 1)))

    return _lanes(_flat, types.intp), emit


@intrinsic
def full(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return _lanes(types.float32), lambda _context, builder, _, args: _repeat(builder, args[0])


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        result = builder.extract_element(args[0], _INDEX(0))
        for lane in range(1, LANES):
            result = builder.fadd(result, builder.extract_element(args[0], _INDEX(lane)), flags=_FAST)
        return result

    return types.float32(_lanes), emit


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _context, builder, _, args: emit(builder, *args)

    return operation


maximum = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# 1 where the first is below the second, otherwise 0.
below = _lane_by_lane(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _VECTOR))


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    operation = _lane_by_lane(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == _lanes else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
