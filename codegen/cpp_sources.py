"""Finds the hand-written C++ functions that specs name, and what each of them calls."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# clang-format starts every definition at namespace scope in the first column.
_DEFINITION = re.compile(r"^[A-Za-z][^\n;(){}=]*?[\s&*](\w+)\(([^;{}]*)\)\s*\{", re.MULTILINE)
_CALL = re.compile(r"(?<![\w.>:])(?:ops::)?(\w+)\(")


@dataclass(frozen=True)
class CppFunction:
    param_types: tuple[str, ...]
    calls: frozenset[str]


def _body(text: str, start: int) -> str:
    depth = 1
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return text[start : brace.start()]
    return text[start:]


def _param_type(declaration: str) -> str:
    words = declaration.split()
    named = len(words) > 1 and words[-1].isidentifier()
    return " ".join(words[:-1] if named else words)


def _texts(places: Sequence[Path]) -> Iterator[str]:
    """The code of the files, and of those in the folders."""
    found = {path for place in places for path in place.rglob("*") if path.suffix in (".cpp", ".h")}
    for path in sorted(found | {place for place in places if place.is_file()}):
        yield _COMMENT_OR_STRING.sub(" ", path.read_text(encoding="utf-8", errors="replace"))


def words(places: Sequence[Path]) -> set[str]:
    return {word for text in _texts(places) for word in re.findall(r"\w+", text)}


def scan(places: Sequence[Path]) -> dict[str, CppFunction]:
    functions: dict[str, CppFunction] = {}
    for text in _texts(places):
        for match in _DEFINITION.finditer(text):
            calls = frozenset(_CALL.findall(_body(text, match.end())))
            if match[1] in functions:
                calls |= functions[match[1]].calls
            types = tuple(_param_type(item) for item in match[2].split(",") if item.strip())
            functions[match[1]] = CppFunction(types, calls)
    return functions


def reachable_names(function: str, functions: Mapping[str, CppFunction]) -> set[str]:
    """Every name that `function` calls, directly or through other hand-written functions."""
    seen: set[str] = set()
    pending = [function]
    while pending:
        name = pending.pop()
        if name not in seen:
            seen.add(name)
            pending.extend(functions[name].calls if name in functions else ())
    return seen - {function}
