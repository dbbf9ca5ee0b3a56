# What the compiled modules use of Cython's pure-Python mode, as the type checker should see it.
import builtins
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar

_T = TypeVar("_T")

compiled: bool

int: TypeAlias = builtins.int
uint: TypeAlias = builtins.int
longlong: TypeAlias = builtins.int
ulonglong: TypeAlias = builtins.int
Py_ssize_t: TypeAlias = builtins.int
double: TypeAlias = float
bint: TypeAlias = bool
void: TypeAlias = None

# Only for building array types with `typedef`.
const: Any
uchar: Any
ushort: Any
p_const_uchar: Any
p_uchar: Any

class _Scope(AbstractContextManager[None]):
    def __call__(self, function: _T) -> _T: ...
    def __exit__(self, *exception: object) -> None: ...

nogil: _Scope

def cclass(cls: _T) -> _T: ...
def no_gc(cls: _T) -> _T: ...
def final(cls: _T) -> _T: ...
def cfunc(function: _T) -> _T: ...
def ccall(function: _T) -> _T: ...
def inline(function: _T) -> _T: ...
def exceptval(value: object = ..., *, check: bool = ...) -> Callable[[_T], _T]: ...
def declare(kind: type[_T], value: _T = ..., *, visibility: str = ...) -> _T: ...
def cast(kind: type[_T], value: object) -> _T: ...
def typedef(kind: Any) -> Any: ...
