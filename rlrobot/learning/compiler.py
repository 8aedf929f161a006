"""Turns kernels into machine code. This is the only module that imports Numba.

Code is made for each *outline* of a function's arguments: their types, and the width of each
narrow array, such as a table with two actions. Loops of known length unroll to almost nothing.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba import types
from numba.core import compiler, compiler_machinery, event, lowering, typed_passes
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, register_jitable

from rlrobot.kernels import KERNELS, Function
from rlrobot.paths import PACKAGE, cache_folder

# Kernels allocate nothing, so arrays need no reference counts. No fastmath: results stay exact.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
NARROW = 4  # Wider arrays share their code, or each new size of table would wait for the compiler.

_calls: dict[Callable[..., Any], type] = {}
_built: dict[Any, tuple[Callable[..., Any], object]] = {}
_building = threading.Lock()


def compiled(function: Function) -> Function:
    """`function` fused with every kernel that it calls, for whichever parts it is given."""
    return cast(Function, lambda *parts: machine_code(function, *parts)(*parts))


def machine_code(function: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    """`function` for parts of the same outline as these, and for no others: it does not check."""
    key = function, _outline(parts)
    if key not in _built:
        with _building:
            if key not in _built:
                _built[key] = _build(*key, parts)
    return _built[key][0]


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if anything has to be compiled rather than loaded from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            once()

        def on_end(self, _: object) -> None:
            pass

    once = cache(announce)
    with event.install_listener("numba:compile", Listener()):
        yield


class _Array(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    flags: tuple[bool, ...]
    width: int | None  # Its last dimension, if that is a constant of the code.


def _outline(part: Any) -> Any:
    """A tuple's is its class, and then the outline of each member."""
    if isinstance(part, tuple):
        return type(part), *map(_outline, part)
    if not isinstance(part, np.ndarray):
        return type(part)
    flags, width = part.flags, part.shape[-1] if part.ndim > 1 else None
    layout = flags.c_contiguous, flags.fnc, flags.aligned, flags.writeable
    return _Array(part.dtype, part.ndim, layout, width if width and width <= NARROW else None)


def _build(function: Any, outline: Any, parts: tuple[Any, ...]) -> tuple[Any, object]:
    """The machine code, and the dispatcher that keeps it alive."""
    for marked in KERNELS[len(_calls) :]:
        _calls[marked] = _register(marked)

    # A name for each outline keeps its symbols, and its files in the cache, apart from all
    # others': processes that compile at the same time would otherwise mix up Numba's index.
    named = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    named.__qualname__ = f"{function.__name__}_{_digest(repr(outline).encode())}"

    class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            self.state.metadata["outline"] = outline
            pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.passes = [
                (_LoweringToOutline if step is typed_passes.NativeLowering else step, purpose)
                for step, purpose in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    # Numba's cache would miss a change to a kernel in another file, so each state of the source
    # gets a folder of its own.
    folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / _fingerprint())
    try:
        cached = _is_ours(function) and all(map(_is_ours, _classes(parts)))
        dispatcher = numba.njit(named, cache=cached, nogil=True, pipeline_class=Pipeline, **OPTIONS)
    finally:
        numba.config.CACHE_DIR = folder
    return dispatcher.compile(tuple(map(numba.typeof, parts))), dispatcher


def _classes(part: Any) -> Iterator[type]:
    """Those of the named tuples within `part`."""
    if hasattr(part, "_fields"):
        yield type(part)
    for member in part if isinstance(part, tuple) else ():
        yield from _classes(member)


def _is_ours(code: Any) -> bool:
    """A user's kernels are never cached: their source, and what it imports, is out of sight."""
    return bool(code.__module__.partition(".")[0] == PACKAGE.name)


@cache
def _fingerprint() -> str:
    """A name for the source of the kernels, of the constants that they use, and of this file."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    constants = [(PACKAGE / name).read_bytes() for name in ("rig.py", "kernels.py")]
    marked = [source for source in sources if b"@kernel" in source]  # This file, too.
    return "kernels-" + _digest(b"".join(marked + constants))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class _LowerToOutline(lowering.Lower):  # type: ignore[misc]
    """Writes the outline's widths over those that the arguments bring: the same, but constant."""

    def extract_function_arguments(self) -> Any:
        arguments = super().extract_function_arguments()
        outlines = self.metadata["outline"][1:]
        self.fnargs = list(map(self._narrowed, arguments, self.fndesc.argtypes, outlines))
        return self.fnargs

    def _narrowed(self, value: Any, kind: Any, outline: Any) -> Any:
        context, builder = self.context, self.builder
        if isinstance(kind, types.Array) and outline.width:
            array = context.make_array(kind)(context, builder, value)
            width = context.get_constant(types.intp, outline.width)
            array.shape = builder.insert_value(array.shape, width, kind.ndim - 1)
            return array._getvalue()
        for place, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            inner = self._narrowed(builder.extract_value(value, place), member, outline[1 + place])
            value = builder.insert_value(value, inner, place)
        return value


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringToOutline(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "rlrobot_lowering"
    lowering_class = _LowerToOutline


def _register(function: Callable[..., Any]) -> type:
    """Let compiled code call `function`. Return how to type a call to it as a method."""
    register_jitable(forceinline=True, **OPTIONS)(function)
    method_key = (types.BaseNamedTuple, function)

    class MethodCall(AbstractTemplate):  # type: ignore[misc]
        key = method_key

        def generic(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
            callee = self.context.resolve_value_type(function)
            args = (self.this, *map(types.unliteral, args))
            return callee.get_call_type(self.context, args, kws).as_method()

    @lower_builtin(method_key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        callee = context.typing_context.resolve_value_type(function)
        plain = callee.get_call_type(context.typing_context, signature.args, {})
        implementation = context.get_function(callee, plain)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, args)

    return MethodCall


@infer_getattr
class _KernelMethods(AttributeTemplate):  # type: ignore[misc]
    """Numba knows a named tuple's fields. This adds its methods, where they are kernels."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        call = _calls.get(getattr(owner.instance_class, name, None))  # type: ignore[arg-type]
        return call and types.BoundFunction(call, owner)
