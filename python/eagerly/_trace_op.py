"""Calling an op by name, with its arguments and results in dicts."""

from __future__ import annotations

from eagerly import _C, Tensor, _C_ops, no_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Any


def _unknown(prefix: str, kind: str, name: object, valid: Collection[str]) -> ValueError:
    from difflib import get_close_matches

    nearest = get_close_matches(str(name), valid, n=8, cutoff=0.5) or get_close_matches(str(name), valid, 8, 0.0)
    advice = f"the nearest valid names are {', '.join(map(repr, nearest))}" if nearest else "there are none"
    return ValueError(f"{prefix}: unknown {kind} {name!r}; {advice}")


class _Route:
    """One op's row of `op_info()`, and the checks that turn a caller's dicts into a call."""

    def __init__(self, name: str, info: Mapping[str, Any]) -> None:
        self.name = name
        self.prefix = f"trace_op({name!r})"
        self.function: Callable[..., Any] = getattr(_C_ops, name)
        self.inputs = frozenset(info["inputs"])
        self.attrs = frozenset(info["attrs"])
        self.outputs: tuple[str, ...] = tuple(info["outputs"])
        self.lists = frozenset(info["lists"])
        self.required = tuple(arg for arg in info["args"] if arg not in info["optional"])
        # An operand is a tensor or a number, and a number may come as an attribute.
        self.operands = frozenset(arg for arg in self.inputs if info["types"][arg].startswith("Operand"))
        self.nullable = frozenset(arg for arg in self.inputs if info["types"][arg].endswith("?"))
        self.mutates: str | None = info["mutates"]
        self.updates: tuple[str, ...] = info["updates"]
        self.inplace_map = {self.mutates: self.outputs[0]} if self.mutates else dict(info["inplace"])

    def slot(self, kind: str, name: str, value: object) -> list[Tensor]:
        tensors: list[Any] = list(value) if isinstance(value, (list, tuple)) else [value]
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(f"{self.prefix}: {kind} {name!r} takes tensors, got {type(tensor).__name__}")
        if len(tensors) != 1 and name not in self.lists:
            raise ValueError(f"{self.prefix}: {kind} {name!r} takes one tensor, got {len(tensors)}")
        return tensors

    def arguments(self, inputs: Mapping[str, object], attrs: Mapping[str, object]) -> dict[str, object]:
        arguments: dict[str, object] = {}
        for name, value in inputs.items():
            if name not in self.inputs:
                if name in self.attrs:
                    raise ValueError(f"{self.prefix}: {name!r} is an attribute; move it from inputs to attrs")
                raise _unknown(self.prefix, "input", name, self.inputs)
            if (name in self.operands and isinstance(value, (int, float))) or (name in self.nullable and value is None):
                arguments[name] = value
            elif value is not None and (self.updates or not (isinstance(value, (list, tuple)) and not value)):
                tensors = self.slot("input", name, value)
                arguments[name] = tensors if name in self.lists else tensors[0]
        for name, value in attrs.items():
            if name in arguments:
                raise ValueError(f"{self.prefix}: {name!r} is in both inputs and attrs")
            if name not in self.attrs and (name not in self.operands or isinstance(value, Tensor)):
                if name in self.inputs:
                    raise ValueError(f"{self.prefix}: {name!r} is an input; move it from attrs to inputs")
                raise _unknown(self.prefix, "attribute", name, self.attrs | self.operands)
            arguments[name] = value
        for name in self.required:
            if name not in arguments:
                raise ValueError(f"{self.prefix}: missing {'input' if name in self.inputs else 'attribute'} {name!r}")
        return arguments

    def destinations(self, outputs: Mapping[str, object]) -> dict[str, list[Tensor]]:
        destinations = {}
        for name, value in outputs.items():
            if name not in self.outputs:
                raise _unknown(self.prefix, "output", name, self.outputs)
            destinations[name] = self.slot("output", name, value)
        identities = [id(tensor) for tensors in destinations.values() for tensor in tensors]
        if len(set(identities)) != len(identities):
            raise ValueError(f"{self.prefix}: the same tensor is given for two results")
        return destinations

    def inplace_function(self, inplace_map: Mapping[str, str]) -> Callable[..., Any]:
        if not self.inplace_map:
            raise ValueError(f"{self.prefix}: the op has no in-place form, so inplace_map must be empty")
        if inplace_map != self.inplace_map:
            raise ValueError(f"{self.prefix}: inplace_map can only be {self.inplace_map}, got {inplace_map}")
        return self.function if self.mutates else getattr(_C_ops, self.name + "_")


_routes: dict[str, _Route] = {}


def _route(name: str) -> _Route:
    if not isinstance(name, str):
        raise TypeError(f"trace_op: type must be the name of an op, got {type(name).__name__}")
    if name not in _routes:
        ops = _C_ops.op_info()
        if name not in ops:
            raise _unknown("trace_op", "op", name, ops)
        _routes[name] = _Route(name, ops[name])
    return _routes[name]


def trace_op(
    type: str,
    inputs: Mapping[str, Tensor | Sequence[Tensor] | float | None],
    outputs: Mapping[str, Tensor | Sequence[Tensor]],
    attrs: Mapping[str, object] | None = None,
    stop_gradient: bool = False,
    inplace_map: Mapping[str, str] | None = None,
) -> None:
    """Runs the op named `type`, and makes the tensors in `outputs` take its results and their autograd history.

    The keys are the op's argument and result names, which `eagerly._C_ops.op_info()` lists. A slot holds a tensor or a
    list of tensors. Optional inputs and unwanted results may be left out. With `stop_gradient` nothing is recorded, and
    `inplace_map={"input": "result"}` runs the op's in-place form. A call that is rejected changes nothing.

    >>> out = eagerly.Tensor()
    >>> eagerly.trace_op("softmax", {"input": x}, {"result": out}, {"dim": 0})
    """
    route = _route(type)
    attrs = {} if attrs is None else attrs
    for label, mapping in (("inputs", inputs), ("outputs", outputs), ("attrs", attrs)):
        if not hasattr(mapping, "items"):
            raise TypeError(f"{route.prefix}: {label} must be a dict, got {mapping.__class__.__name__}")
    arguments = route.arguments(inputs, attrs)
    destinations = route.destinations(outputs)
    function = route.inplace_function(inplace_map) if inplace_map else route.function
    in_place = bool(inplace_map or route.mutates or route.updates)
    if not destinations and not in_place:
        raise ValueError(f"{route.prefix}: outputs is empty; the results are {', '.join(map(repr, route.outputs))}")

    if stop_gradient:
        with no_grad():
            returned = function(**arguments)
    else:
        returned = function(**arguments)

    results = dict(zip(route.outputs, returned if len(route.outputs) > 1 else [returned], strict=True))
    writes: list[tuple[Tensor, Tensor]] = []
    for name, tensors in destinations.items():
        values = results[name] if name in route.lists else [results[name]]
        if len(values) != len(tensors):
            raise ValueError(f"{route.prefix}: output {name!r} needs {len(values)} tensors, got {len(tensors)}")
        for tensor, value in zip(tensors, values, strict=True):
            if value is tensor and in_place:
                continue
            if stop_gradient:
                value = value.detach()
            elif any(value is argument for argument in arguments.values()):
                # The op returned its input, which stays the caller's: gradients reach it through an alias.
                value = _C_ops.alias(value)
            writes.append((tensor, value))
    for tensor, value in writes:
        _C.rebind(tensor, value)
