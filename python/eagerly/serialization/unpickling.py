"""Reads a pickle as data: it can build containers, and call the functions of an allow-list.

`pickle.Unpickler` with a `find_class` is not enough. It lets a file set attributes on what is allowed, and a few bytes
can make it allocate gigabytes or overflow the stack.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from pickletools import genops
from typing import Any, NamedTuple

from eagerly.serialization.errors import MALFORMED, LoadError, damaged, expect, malformed
from eagerly.serialization.nesting import MAX_DEPTH, TooDeepError
from eagerly.serialization.source import Source

_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
    "BYTEARRAY8",
}
_CONSTANTS: dict[str, Callable[[], object]] = {
    "NONE": lambda: None,
    "NEWTRUE": lambda: True,
    "NEWFALSE": bool,
    "EMPTY_TUPLE": tuple,
    "EMPTY_LIST": list,
    "EMPTY_DICT": dict,
    "EMPTY_SET": set,
}
# How many values an opcode takes from the stack. The others that take any take all since the last mark.
_COUNTS = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2}
_SIZED = (str, bytes, bytearray)


class Internal:
    """A function or a storage, which may be an argument in a pickle but no part of its result."""

    description: str


class Callee(Internal):
    def __init__(self, name: str, function: Callable[..., Any] | None) -> None:
        self.description, self.function = name, function


class Rules(NamedTuple):
    """What a pickle may do beyond building containers."""

    find: Callable[[str, str], object]  # gives the object for a module and a name
    set_state: Callable[[Any, Any], None]
    load_storage: Callable[[Any], object]
    encoding: str  # of Python 2's strings


class _Item:
    """A value on the stack, with what bounds the harm that it can do."""

    __slots__ = ("height", "internal", "is_sealed", "value", "weight")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.height = 0
        # The work of hashing or copying it. A memo lets a pickle ask for that again and again.
        self.weight = 1 + (
            len(value) if type(value) in _SIZED else value.bit_length() // 8 if type(value) is int else 0
        )
        self.is_sealed = False  # once it is inside another. Only a cycle would change it then.
        self.internal = value if isinstance(value, Internal) else None


class _Bounded:
    """Refuses to read more than the file has, for which Python would allocate first."""

    def __init__(self, source: Source) -> None:
        self._file, self._end, self.position = source.file, source.end, source.file.tell()

    def read(self, count: int) -> bytes:
        self.position += count
        if self.position > self._end:
            raise LoadError("the file is truncated or damaged: its pickle goes beyond its end")
        return self._file.read(count)

    def readline(self) -> bytes:
        line = self._file.readline(1000)
        self.position += len(line)
        return line


class _Machine:
    def __init__(self, rules: Rules, reader: _Bounded) -> None:
        self._rules, self._reader, self._start = rules, reader, reader.position
        self._stack: list[_Item] = []
        self._below: list[list[_Item]] = []  # the stacks under marks
        self._memo: dict[int, _Item] = {}
        self._work = 0
        self.is_in_storage = False

    def run(self) -> Any:
        for opcode, argument, _ in genops(self._reader):  # type: ignore[arg-type]
            self._step(opcode.name, argument)
        (result,) = self._stack
        self._require_data([result])
        return result.value

    def _step(self, name: str, argument: Any) -> None:
        stack = self._stack
        if name in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name in _LITERALS:
            stack.append(_Item(argument))
        elif name in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(self._memo[argument])
        elif name == "MARK":
            self._below.append(stack)
            self._stack = []
        elif name in _CONSTANTS:
            stack.append(_Item(_CONSTANTS[name]()))
        elif name.startswith("TUPLE") or name == "FROZENSET":
            self._make_immutable(frozenset if name == "FROZENSET" else tuple, self._pop(name))
        elif name in ("REDUCE", "NEWOBJ"):
            self._call(arguments=stack.pop(), callee=stack.pop().value)
        elif name == "BINPERSID":
            request, self.is_in_storage = self._spend(stack.pop()), True
            stack.append(_Item(self._rules.load_storage(request)))
            self.is_in_storage = False
        elif name in ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS"):
            self._fill(name, self._pop(name))
        elif name == "BUILD":
            state = stack.pop()
            self._rules.set_state(self._grow(stack[-1], [state]), self._spend(state))
        elif name == "GLOBAL":
            stack.append(_Item(self._rules.find(*argument.split(" ", 1))))
        elif name == "STACK_GLOBAL":
            module, attribute = (expect(self._spend(item), str, "a name") for item in self._pop("TUPLE2"))
            stack.append(_Item(self._rules.find(module, attribute)))
        elif name in ("BINSTRING", "SHORT_BINSTRING"):
            data, encoding = argument.encode("latin-1"), self._rules.encoding
            stack.append(_Item(data if encoding == "bytes" else data.decode(encoding)))
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise LoadError(f"it is damaged, or holds more than data: its pickle has the instruction {name}")

    def _pop(self, opcode: str) -> list[_Item]:
        if opcode in _COUNTS:
            return [self._stack.pop() for _ in range(_COUNTS[opcode])][::-1]
        items, self._stack = self._stack, self._below.pop()
        return items

    def _spend(self, item: _Item) -> Any:
        """The value, to be hashed or copied."""
        self._work += item.weight
        if self._work > 1_000_000 + 100 * (self._reader.position - self._start):
            raise damaged("its pickle expands to far more than its size")
        return item.value

    @staticmethod
    def _require_data(items: list[_Item]) -> None:
        for item in items:
            if item.internal is not None:
                raise LoadError(f"it holds {item.internal.description} as a value, which is not a tensor or plain data")

    @staticmethod
    def _nest(outer: _Item, items: list[_Item]) -> None:
        for item in items:
            item.is_sealed = True
            outer.height = max(outer.height, item.height + 1)
        if outer.height > MAX_DEPTH:
            raise LoadError(str(TooDeepError()))

    def _grow(self, container: _Item, items: list[_Item]) -> Any:
        self._require_data(items)
        self._nest(container, items)
        if container.is_sealed:
            raise LoadError("it holds an object that contains itself")
        container.weight += len(items)  # a copy is shallow, and it has no hash
        return container.value

    def _make_immutable(self, kind: type, items: list[_Item]) -> None:
        made = _Item(kind([self._spend(item) if kind is frozenset else item.value for item in items]))
        self._nest(made, items)
        for item in items:
            made.weight += item.weight
            made.internal = made.internal or item.internal
        self._stack.append(made)

    def _fill(self, opcode: str, items: list[_Item]) -> None:
        container = self._grow(self._stack[-1], items)
        if opcode.startswith("SETITEM") and isinstance(container, dict):
            for key, value in zip(items[::2], items[1::2], strict=True):
                container[self._spend(key)] = value.value
        elif opcode.startswith("APPEND") and isinstance(container, (list, deque)):
            container.extend([item.value for item in items])
            # set() and OrderedDict() hash what is in a list.
            self._stack[-1].weight += sum(item.weight for item in items)
        elif opcode == "ADDITEMS" and isinstance(container, set):
            container.update(map(self._spend, items))
        else:
            raise damaged(f"its pickle applies {opcode} to a {type(container).__name__}")

    def _call(self, callee: Any, arguments: _Item) -> None:
        if not isinstance(callee, Callee) or callee.function is None:
            raise damaged("its pickle calls what is not a function")
        made = _Item(callee.function(*expect(self._spend(arguments), tuple, "a call's arguments")))
        arguments.is_sealed = True
        made.height = arguments.height
        made.weight = max(made.weight, arguments.weight)
        self._stack.append(made)


def unpickle(source: Source, rules: Rules) -> Any:
    """Reads one pickle from where the file stands."""
    machine = _Machine(rules, _Bounded(source))
    try:
        return machine.run()
    except MALFORMED as error:
        if machine.is_in_storage:  # the error of a device, or of the user's map_location
            raise
        raise malformed("its pickle", error) from None
