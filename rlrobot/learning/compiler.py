"""Turns kernels into machine code. This is the only module that imports Numba."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba import types
from numba.core import event
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, register_jitable

from rlrobot.kernels import KERNELS, Function
from rlrobot.paths import PACKAGE, cache_folder

# Kernels allocate nothing, so arrays need no reference counts. No fastmath: results stay exact.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_calls: dict[Callable[..., Any], type] = {}


def compiled(function: Function) -> Function:
    """`function` fused with every kernel that it calls, for whichever parts it is given."""
    for marked in KERNELS[len(_calls) :]:
        _calls[marked] = _register(marked)
    return cast(Function, _dispatcher(function, _fingerprint(len(KERNELS))))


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


@cache
def _dispatcher(function: Callable[..., Any], fingerprint: str) -> Any:
    # Numba's cache would miss a change to a kernel in another file, so each state of the source
    # gets a folder of its own.
    folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / fingerprint)
    try:
        return numba.njit(function, cache=_is_ours(function, *KERNELS), nogil=True, **OPTIONS)
    finally:
        numba.config.CACHE_DIR = folder


def _is_ours(*functions: Callable[..., Any]) -> bool:
    """A user's kernels are never cached: their source, and what it imports, is out of sight."""
    return all(Path(inspect.getfile(function)).is_relative_to(PACKAGE) for function in functions)


@cache
def _fingerprint(kernels: int) -> str:
    """A name for the source of the kernels, and of the constants that they use."""
    if not _is_ours(*KERNELS):
        return f"uncached-{kernels}"
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    constants = [(PACKAGE / name).read_bytes() for name in ("rig.py", "kernels.py")]
    marked = [source for source in sources if b"@kernel" in source]
    return "kernels-" + hashlib.sha256(b"".join(marked + constants)).hexdigest()[:16]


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
