"""What compiled code needs and Python cannot say, written as LLVM instructions."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.cgutils import ir
from numba.extending import intrinsic, overload

from rlrobot.kernels import call_native, call_python, count_of_four, tuple_like


def _boxed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A Python object. An array's numbers are copied into a list."""
    python = context.get_python_api(builder)
    if not isinstance(kind, types.Array):
        return python.from_native_value(kind, value)
    array = context.make_array(kind)(context, builder, value)
    numbers = python.list_new(array.nitems)
    with cgutils.for_range(builder, array.nitems) as loop:
        number = builder.load(cgutils.get_item_pointer(context, builder, kind, array, [loop.index]))
        python.list_setitem(numbers, loop.index, python.from_native_value(kind.dtype, number))
    return numbers


def _call(_: Any, function: Any, arguments: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python, (_, kinds, returned) = context.get_python_api(builder), signature.args
        held = python.gil_ensure()
        given = cgutils.unpack_tuple(builder, values[1], len(kinds))
        boxed = [_boxed(context, builder, *each) for each in zip(kinds, given, strict=True)]
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), boxed)
        for each in boxed:
            python.decref(each)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            python.gil_release(held)
            context.call_conv.return_exc(builder)
        answer = python.to_native_value(returned, result).value
        python.decref(result)
        python.gil_release(held)
        return answer

    return like(function, arguments, like), generate


def _call_at(_: Any, address: Any, number: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = zip((first, second), values[2:], strict=True)
        given = [context.make_array(kind)(context, builder, each).data for kind, each in arrays]
        given.insert(0, values[1])
        prototype = ir.FunctionType(ir.IntType(64), [each.type for each in given])
        return builder.call(builder.inttoptr(values[0], prototype.as_pointer()), given)

    return types.int64(types.int64, types.int64, first, second), generate


def _filled(_: Any, like: Any, numbers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(numbers)(context, builder, values[1]).data
        members = [builder.load(cgutils.gep(builder, data, place)) for place in range(len(like))]
        return context.make_tuple(builder, like, members)

    return like(like, numbers), generate


def _as_floats(_: Any, members: Any) -> Any:
    floats = types.UniTuple(types.float64, len(members))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, values[0], len(members)), members, strict=True)
        cast = [context.cast(builder, each, kind, types.float64) for each, kind in given]
        return context.make_tuple(builder, floats, cast)

    return floats(members), generate


def _counted(_: Any, numbers: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(numbers)(context, builder, values[0])
        four = repeated = ir.Constant(ir.VectorType(ir.DoubleType(), 4), None)
        if numbers.layout == "C":
            first = builder.gep(array.data, [values[1]])
            four = builder.load(builder.bitcast(first, four.type.as_pointer()), align=1)
        for place in map(cgutils.intp_t, range(4)):
            repeated = builder.insert_element(repeated, values[2], place)
            if numbers.layout != "C":
                index = [builder.add(values[1], place)]
                at = cgutils.get_item_pointer(context, builder, numbers, array, index)
                four = builder.insert_element(four, builder.load(at), place)
        bits = builder.bitcast(builder.fcmp_ordered(">=", repeated, four), ir.IntType(4))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(numbers, types.int64, types.float64), generate


call, call_at, filled, as_floats, counted = map(
    intrinsic, (_call, _call_at, _filled, _as_floats, _counted)
)


def loaded(like: Any, numbers: Any) -> Any:
    """In compiled code: `numbers` as a tuple, an array or a number, whichever `like` is."""


def store(values: Any, numbers: Any) -> Any:
    """In compiled code: write `values` to `numbers`, and return whether they are as many."""


def _loaded(like: Any, numbers: Any) -> Any:
    if isinstance(like, types.BaseTuple):
        return lambda like, numbers: filled(like, numbers)
    if isinstance(like, types.Array):
        return lambda like, numbers: numbers
    return lambda like, numbers: numbers[0]


def _store(values: Any, numbers: Any) -> Any:
    def each(values: Any, numbers: Any) -> bool:
        for place in range(min(len(values), len(numbers))):
            numbers[place] = values[place]
        return len(values) == len(numbers)

    if isinstance(values, types.Number):
        return lambda values, numbers: store((values,), numbers)
    if isinstance(values, types.BaseTuple) and not isinstance(values, types.UniTuple):
        return lambda values, numbers: store(as_floats(values), numbers)
    return each


def _implement(function: Any, choose: Any, **options: bool) -> None:
    overload(function, jit_options={"forceinline": True, **options}, strict=False)(choose)


_implement(
    call_python, lambda f, given, like: lambda f, given, like: call(f, given, like), _nrt=False
)
_implement(call_native, lambda at, n, a, b: lambda at, n, a, b: call_at(at, n, a, b), _nrt=False)
_implement(count_of_four, lambda a, at, x: lambda a, at, x: counted(a, at, x), _nrt=False)
_implement(tuple_like, _loaded, _nrt=False)
_implement(loaded, _loaded)
_implement(store, _store)
