"""Calls ops with perturbed arguments, and prints each call that crashes or hangs.

    python tests/ops/hostile_calls.py SEED CALLS_PER_OP [PATTERN...]

A pattern is a glob over the names of ops and of their families.
"""

import ctypes
import fnmatch
import mmap
import os
import random
import resource
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from math import inf, nan, prod

import numpy as np
from arrays import CATEGORY, Array, dtype_name, to_numpy
from eagerly.codegen.model import Type
from samples import OPS, dtypes_of, flattened, has_samples, make_sample

import eagerly

INTS = (0, 0, 1, -1, -1, 2, 3, -2, 5, 64, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**31), -(2**63))
FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-300, 1e10, 1e300, nan, inf, -inf)
SPARE_MEMORY = 400 << 20
SECONDS_PER_CALL = float(os.environ.get("EAGERLY_SECONDS_PER_CALL", "5"))  # of CPU time
FAULTS_PER_OP = 2


class Fence:
    """Memory that ends at an unreadable page, so that a kernel which reads past a tensor crashes."""

    SLOT, SLOTS = 16 * mmap.PAGESIZE, 32

    def __init__(self):
        self.memory, self.used = mmap.mmap(-1, self.SLOT * self.SLOTS, mmap.MAP_PRIVATE), 0
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        for slot in range(1, self.SLOTS + 1):
            page = ctypes.c_void_p(start + slot * self.SLOT - mmap.PAGESIZE)
            assert ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, 0) == 0

    def copy(self, tensor):
        size = tensor.numel() * tensor.element_size()
        if not 0 < size <= self.SLOT - mmap.PAGESIZE:
            return tensor
        self.used = self.used % self.SLOTS + 1
        offset = self.used * self.SLOT - mmap.PAGESIZE - size
        fenced = eagerly.frombuffer(self.memory, dtype=tensor.dtype, count=tensor.numel(), offset=offset)
        return fenced.view(tensor.shape).copy_(tensor).detach()


@dataclass(frozen=True)
class Input:
    """A tensor argument: its values, repeated to fill its shape."""

    values: tuple
    shape: tuple
    dtype: str
    layout: str = "contiguous"

    @classmethod
    def of(cls, values, dtype):
        return cls(tuple(values.ravel().tolist()) or (1,), values.shape, dtype)

    def __repr__(self):
        return f"<{self.layout} {self.dtype}{list(self.shape)} of {list(self.values[:6])}>"

    def tensor(self, fence):
        dtype = getattr(eagerly, self.dtype)
        if self.layout == "meta" or prod(self.shape) == 0:
            return eagerly.empty(self.shape, dtype=dtype, device="meta" if self.layout == "meta" else "cpu")
        stored = {"expanded": (), "reversed": self.shape[::-1]}.get(self.layout, self.shape)
        tensor = fence.copy(eagerly.from_numpy(np.resize(np.array(self.values), stored)).to(dtype))
        if self.layout == "reversed":
            return tensor.permute(tuple(reversed(range(len(stored))))).detach()
        return tensor.expand(self.shape).detach()


def as_inputs(value):
    if isinstance(value, list):
        return [as_inputs(item) for item in value]
    if isinstance(value, eagerly.Tensor):
        return Input.of(to_numpy(value), dtype_name(value.dtype))
    return Input.of(value.values, value.dtype) if isinstance(value, Array) else value


def invented(kind, rng):
    if kind in (Type.TENSOR, Type.OPERAND, Type.MASK):
        shape = rng.choice([(), (2,), (2, 3), (2, 3), (2, 3, 4), (2, 3, 2, 2)])
        return Input((1, 0, 2), shape, "bool" if kind is Type.MASK else rng.choice(["float32"] * 3 + ["int64"]))
    if kind is Type.TENSORS:
        return [invented(Type.TENSOR, rng) for _ in range(rng.randrange(3))]
    if kind in (Type.INTS, Type.DIMS):
        return [rng.randrange(4) for _ in range(rng.randrange(4))]
    choices = {
        Type.INT: INTS,
        Type.DIM: (0, 1, -1, -2, 2, 3, 2**62, -(2**63)),
        Type.FLOAT: FLOATS,
        Type.SCALAR: (*INTS, *FLOATS, True),
        Type.BOOL: (False, True),
        Type.STRING: ("", "none", "sum", "mean", "max", "reflect", "\0{}é"),
        Type.DTYPE: [getattr(eagerly, name) for name in CATEGORY],
        Type.DEVICE: ("cpu", "meta"),
        Type.GENERATOR: (None,),
    }
    return rng.choice(choices[kind])


@cache
def sources_of(name):
    """The ops whose samples can start a call. An op without any borrows the arguments and results of a relative's."""
    op = OPS[name]
    if has_samples(op):
        return [op if op.samples else None]
    relatives = [other for other in OPS.values() if other.where.file == op.where.file and other.samples]
    return [other for other in relatives if other.name.strip("_") in name] or relatives or [None]


def starting_point(op, rng):
    source, known = rng.choice(sources_of(op.name)), {}
    if source is not None:
        dtype = rng.choice([dtype for dtype in dtypes_of(source) if dtype != "uint8"] + ["float32"] * 4)
        sample = make_sample(source, rng.choice(source.samples), dtype)
        known = {name: as_inputs(value) for name, value in sample.arguments.items()}
        if source is op:
            return known
        with suppress(Exception):
            results = [as_inputs(result) for result in sample.call(sample.tensors())]
            known |= dict(zip((result.name for result in source.results), results, strict=False))
            known |= {"grad": results[0]}
    return {param.name: known[param.name] if param.name in known else invented(param.type, rng) for param in op.params}


def other_shape(shape, rng):
    at, size = rng.randrange(len(shape) + 1), rng.choice([0, 0, 1, 2, 3, 7])
    before, after = shape[:at], shape[at + 1 :]
    huge_but_empty = tuple(0 if dim == at else 2**16 for dim in range(len(shape))) if at < len(shape) else ()
    choices = [(), (0,), before + after, (*before, size, *shape[at:]), shape[::-1], huge_but_empty]
    return rng.choice(choices + [(*before, size, *after)] * 4 + [(1,) * (64 - len(shape)) + shape])


def perturbed(value, kind, rng):
    if isinstance(value, Input):
        special = rng.choice(FLOATS if CATEGORY[value.dtype] == "float" else INTS)
        changes = [{"shape": other_shape(value.shape, rng)}] * 4 + [
            {"dtype": rng.choice(list(CATEGORY))},
            {"layout": rng.choice(["expanded", "expanded", "reversed", "reversed", "meta"])},
            {"values": rng.choice([(special,), (*value.values[:2], special)])},
        ]
        return replace(value, **rng.choice(changes))
    if isinstance(value, list | tuple) and value:
        items, at = list(value), rng.randrange(len(value))
        items[at] = perturbed(items[at], Type.TENSOR if kind is Type.TENSORS else Type.INT, rng)
        return rng.choice([items, items, items, [items[at]] * len(items), value[1:], [*value, value[-1]], []])
    return invented(Type.INT if kind is Type.INTS and rng.random() < 0.5 else kind, rng)


def resized(value, old, new):
    """Changes a size wherever it occurs, which keeps the arguments consistent with each other."""
    if isinstance(value, list | tuple):
        return [resized(item, old, new) for item in value]
    if isinstance(value, Input):
        return replace(value, shape=tuple(new if size == old else size for size in value.shape))
    return value


def hostile_arguments(op, rng):
    arguments = starting_point(op, rng)
    for param in rng.choices(op.params, k=rng.choice([1, 1, 1, 2, 2, 3])):
        value = arguments[param.name]
        if isinstance(value, Input) and value.shape and rng.random() < 0.3:
            old, new = rng.choice(value.shape), rng.choice([0, 0, 1, 9])
            arguments = {name: resized(other, old, new) for name, other in arguments.items()}
        else:
            arguments[param.name] = None if param.optional and rng.random() < 0.2 else perturbed(value, param.type, rng)
    return arguments


def call(name, arguments, order, fence):
    """Calls the function, reads its results and takes gradients up to the order."""
    leaves = []

    def convert(value):
        if isinstance(value, list):
            return [convert(item) for item in value]
        if not isinstance(value, Input):
            return value
        tensor = value.tensor(fence)
        if order == 0 or not tensor.is_floating_point():
            return tensor
        leaves.append(tensor.requires_grad_())
        return tensor.clone() if name.endswith("_") else tensor

    results = flattened([getattr(eagerly._C_ops, name)(**{k: convert(v) for k, v in arguments.items()})])
    for _ in range(max(order, 1)):
        totals = [result.sum() for result in results[:8] if result is not None and result.numel() < 10**5]
        totals = [total for total in totals if total.requires_grad]
        results = eagerly.autograd.grad(totals, leaves, create_graph=order > 1, allow_unused=True) if totals else []


def work(calls, seed, first, progress):
    """Makes the calls from the first on, and notes each one beforehand in `progress`."""
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * mmap.PAGESIZE + SPARE_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    fence = Fence()
    for position, (op, number) in enumerate(calls[first:], first):
        rng = random.Random(f"{seed} {op.name} {number}")
        progress.seek(0)
        progress.write(f"{position} a sample of {op.name}, or the one that it borrows\0".encode())
        arguments, order, primitives_only = hostile_arguments(op, rng), rng.randrange(3), rng.random() < 0.2
        name = f"{op.name}_" if "inplace" in op.variants and number % 4 == 0 else op.name
        if "out" in op.variants and number % 4 == 1:
            outputs = [invented(Type.TENSOR, rng) for _ in op.visible_results]
            arguments["out"], order = outputs if len(outputs) > 1 else outputs[0], 0
        text = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
        progress.seek(0)
        progress.write(f"{position} {name}({text:.3000}), {order=}, {primitives_only=}\0".encode())
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CALL)
        eagerly._C.set_primitives_only(primitives_only)
        with suppress(Exception):
            call(name, arguments, order, fence)
        eagerly._C.set_primitives_only(False)


def faults(ops, seed, calls_per_op):
    """Yields the calls that end a child process, and goes on after each in a new one."""
    calls = [(op, number) for op in ops for number in range(calls_per_op)]
    progress, first, culprits = mmap.mmap(-1, 1 << 14), 0, []
    while first < len(calls):
        child = os.fork()
        if child == 0:
            try:
                work(calls, seed, first, progress)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == 0:
            return
        position, text = progress[:].split(b"\0")[0].decode().split(" ", 1)
        yield f"{'hang' if status == -signal.SIGPROF else f'status {status}'}: {text}"
        culprits.append(int(position) // calls_per_op)
        first = int(position) + 1 if culprits.count(culprits[-1]) < FAULTS_PER_OP else (culprits[-1] + 1) * calls_per_op


def main(seed, calls_per_op, *patterns):
    ops = [OPS[name] for name in eagerly._C_ops.op_info()]
    ops = [op for op in ops if any(fnmatch.filter([op.name, op.family], pattern) for pattern in patterns or "*")]
    for fault in faults(ops, seed, int(calls_per_op)):
        print(fault, flush=True)
    print(f"called {len(ops)} ops")


if __name__ == "__main__":
    main(*sys.argv[1:])
