"""Makes a user's functions fit to compile, and says which line could not be."""

import dis
import linecache
import re
from collections.abc import Mapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

from numba.extending import register_jitable

from rlrobot.errors import BadInput
from rlrobot.kernels import is_marked
from rlrobot.usercode import is_ours, is_users

# Unlike ours, a user's indices are checked.
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
OPTIONS |= {"boundscheck": True}
ALLOCATION = ("NRT required", "Only accept returning of array")

_code: WeakValueDictionary[int, CodeType] = WeakValueDictionary()  # Of all that was frozen.


class Freezer:
    """Copies functions, with whatever they refer to, as it is now and in a form that Numba takes.

    So a plain function can call another, and read `SPEC.period_s` or a list of numbers.
    """

    def __init__(self, may_allocate: bool) -> None:
        self._options = OPTIONS | {"_nrt": may_allocate}
        self._copies: dict[FunctionType, FunctionType] = {}

    def function(self, function: Any) -> Any:
        if function in self._copies:
            return self._copies[function]
        code, cells = function.__code__, function.__closure__ or ()
        for each in dis.get_instructions(code):
            if each.opname in ("STORE_ATTR", "STORE_GLOBAL"):
                line = (each.positions and each.positions.lineno) or code.co_firstlineno
                cause = "Compiled code may not set an attribute or a global: write into an array."
                raise _refusal(code, line, cause)
        scope, closure = dict(function.__globals__), tuple(CellType() for _ in cells)
        copy = self._copies[function] = FunctionType(code, scope, None, None, closure)
        copy.__defaults__, copy.__qualname__ = function.__defaults__, function.__qualname__
        names = _names_in(code)
        scope |= {name: self._value(scope[name], names) for name in names & scope.keys()}
        for own, cell in zip(closure, cells, strict=True):
            own.cell_contents = self._value(cell.cell_contents, names)
        if not is_ours(function):
            _code[id(code)] = code
        return register_jitable(**self._options)(copy)

    def _value(self, value: Any, names: set[str]) -> Any:
        if isinstance(value, FunctionType):
            is_own = is_users(value.__code__.co_filename) or is_marked(value)
            return self.function(value) if is_own and not is_ours(value) else value
        if isinstance(value, list):
            return tuple(value)
        if callable(value) or isinstance(value, tuple | int) or not hasattr(value, "__dict__"):
            return value
        if isinstance(value, ModuleType) and not is_users(getattr(value, "__file__", "<frozen")):
            return value
        constants = ModuleType("constants")  # Numba reads a module's attributes as constants.
        for name in names & vars(value).keys():
            setattr(constants, name, self._value(getattr(value, name), names - {name}))
        return constants


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def breach(error: Exception) -> BadInput | None:
    """Numba's long report as the user's function, its line and the cause, if it names one."""
    report = re.sub(r"\x1b\[\d+m", "", str(error))
    owners: Mapping[tuple[Path, int | None], CodeType] = {
        (Path(code.co_filename).resolve(), line): code
        for code in _code.values()
        for _, _, line in code.co_lines()
    }
    for at in re.finditer(r'File "(.+)", line (\d+)|\bat (.+) \((\d+)\)$', report, re.MULTILINE):
        file, line = at[1] or at[3], int(at[2] or at[4])
        if code := owners.get((Path(file).resolve(), line)):
            return _refusal(code, line, _cause(report))
    return None


def _refusal(code: CodeType, line: int, cause: str) -> BadInput:
    return BadInput(
        f"Cannot compile {code.co_qualname}, in {code.co_filename}, line {line}:\n"
        f"    {linecache.getline(code.co_filename, line).strip()}\n{cause}\n"
        "Change it, or run it as plain Python: leave out @kernel or compiled=True."
    )


def _cause(report: str) -> str:
    """Numba nests a report for each call on the way, so the last says most."""
    if any(sign in report for sign in ALLOCATION):
        return "A kernel may not allocate: make its arrays beforehand, and write into them."
    innermost = re.split(r"Failed in nopython.*\n", report)[-1].strip()
    if call := re.match(r"No implementation.*\s+>>> (.*)", innermost):
        return f"Numba has no {call[1]:.200}"
    return re.split(r"\n| of type \w+\(", innermost)[0][:300]
