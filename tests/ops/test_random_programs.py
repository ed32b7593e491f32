"""Random programs of views, indexing, in-place writes and broadcasting, run on Eagerly and on NumPy.

A program is a list of steps, each a pair of statements in the two libraries' spellings. Views are taken early and read
late, so they must follow every write to their base, in values and in history. No step saves a tensor that a later one
could overwrite, so backward always succeeds.
"""

import random

import numpy as np
import pytest
from arrays import assert_close, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients

import eagerly

STEPS = 14
SHAPES = [(3, 4), (4,), (2, 3, 4), (3, 1), (), (2, 2), (4, 4)]


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        generator = np.random.default_rng(seed)
        self.inputs = [generator.uniform(-1, 1, self.random.choice(SHAPES)) for _ in range(3)]
        self.arrays = {f"x{i}": array for i, array in enumerate(self.inputs)}
        self.names, self.read_only, self.lines = list(self.arrays), set(self.arrays), []
        self.define("x0.clone()", "x0.copy()")
        self.define(f"eagerly.ones({self.random.choice(SHAPES)}, dtype=eagerly.float64)")
        while len(self.lines) < STEPS:
            self.random.choice(
                [self.view, self.view, self.write, self.write, self.compute, self.read_picks, self.write_picks]
            )()

    def emit(self, line, numpy_line):
        self.lines.append(line)
        exec(numpy_line, {"eagerly": np, "np": np}, self.arrays)

    def define(self, expression, numpy_expression=None, read_only=False):
        name = f"v{len(self.names)}"
        self.emit(f"{name} = {expression}", f"{name} = np.asarray({numpy_expression or expression})")
        self.names.append(name)
        if read_only:
            self.read_only.add(name)

    def pick(self, condition=lambda name: True):
        candidates = [name for name in self.names if condition(name)]
        return self.random.choices(candidates, range(1, len(candidates) + 1))[0] if candidates else None

    def index(self, shape):
        parts = []
        for size in shape[: self.random.randint(0, len(shape))]:
            start = self.random.randrange(size)
            stop, step = self.random.randint(start + 1, size), self.random.randint(1, 2)
            parts.append(self.random.choice([str(start), ":", f"{start}:{stop}:{step}", f"None, {start}:"]))
        return ", ".join([*parts, "..."])

    def view(self):
        x = self.pick()
        array = self.arrays[x]
        order = tuple(self.random.sample(range(array.ndim), array.ndim))
        choices = [(f"{x}[{self.index(array.shape)}]", None) for _ in range(3)]
        choices += [(f"{x}.permute({order})", f"{x}.transpose({order})"), (f"{x}.squeeze()", None)]
        choices += [(f"{x}.expand(2, *{x}.shape)", f"np.broadcast_to({x}, (2, *{x}.shape))")] * (array.size < 20)
        choices += [(f"{x}.view(-1)", f"{x}.reshape(-1)")] * array.flags.c_contiguous
        choices += [(f"{x}.unbind()[-1]", f"{x}[-1, ...]"), (f"{x}.split(2)[0]", f"{x}[:2]")] * (array.ndim > 0)
        choices += [(f"{x}.diagonal()", f"np.einsum('ii->i', {x}[:min({x}.shape), :min({x}.shape)])")] * (
            array.ndim == 2
        )
        if array.ndim > 0 and len(array) > 1:
            choices.append((f"{x}.unfold(0, 2, 1)", f"np.lib.stride_tricks.sliding_window_view({x}, 2, 0)"))
        expression, numpy_expression = self.random.choice(choices)
        self.define(
            expression, numpy_expression, x in self.read_only or "expand" in expression or "unfold" in expression
        )

    def picks(self, shape, distinct):
        """An index with lists of positions or masks, all of which pick equally many."""
        count = self.random.randint(1, min(shape))
        parts = []
        for size in shape:
            places = self.random.sample(range(size), count)
            repeated = places if distinct else self.random.choices(range(-size, size), k=count)
            parts.append(self.random.choice([":", repeated, [place in places for place in range(size)]]))
        if all(part == ":" for part in parts):
            parts[-1] = places
        return ", ".join(map(str, parts)) + ","

    def read_picks(self):
        if x := self.pick(lambda name: self.arrays[name].ndim > 0):
            expression = f"{x}[{self.picks(self.arrays[x].shape, distinct=False)}]"
            self.define(expression, f"np.array({expression}, order='C')")

    def write_picks(self):
        if x := self.pick(lambda name: name not in self.read_only and self.arrays[name].ndim > 0):
            target = f"{x}[{self.picks(self.arrays[x].shape, distinct=True)}]"
            shape = eval(target, {}, self.arrays).shape
            source = self.pick(lambda name: self.broadcasts_to(name, shape)) or "0.25"
            sign = self.random.choice(["=", "+="])
            self.emit(f"{target} {sign} {source}", f"{target} {sign} np.copy({source})")

    def broadcasts_to(self, name, shape):
        own = self.arrays[name].shape
        return len(own) <= len(shape) and all(m in (1, n) for m, n in zip(own[::-1], shape[::-1], strict=False))

    def write(self):
        name = self.pick(lambda name: name not in self.read_only)
        target = self.random.choice([name, f"{name}[{self.index(self.arrays[name].shape)}]"])
        shape = eval(target, {}, self.arrays).shape
        source = self.pick(lambda name: self.broadcasts_to(name, shape)) or f"{self.pick()}.mean()"
        line, value = self.random.choice(
            [
                (f"{target}.add_({source})", f"{target} + {source}"),
                (f"{target}.sub_({source}, alpha=0.5)", f"{target} - 0.5 * {source}"),
                (f"{target}.mul_({source}.clone())", f"{target} * {source}"),
                (f"{target}.mul_(-0.75)", f"{target} * -0.75"),
                (f"{target}.copy_({source})", f"np.copy({source})"),
                (f"{target}[...] = {source}", f"np.copy({source})"),
                (f"{target}.sin_()", f"np.sin({target})"),
                (f"{target}.fill_(0.5)", "0.5"),
            ]
        )
        self.emit(line, f"{target}[...] = {value}")

    def compute(self):
        """NumPy is made to give row-major results too, so that both agree on what `view` accepts."""
        x = self.pick()
        y = self.pick(lambda name: self.broadcasts_to(name, self.arrays[x].shape))
        expression, numpy_expression = self.random.choice(
            [
                (f"{y} + {x}", f"{y} + {x}"),
                (f"{x}.clone() * {y}.clone()", f"{x} * {y}"),
                (f"{x}.mean(-1)", f"np.atleast_1d({x}).mean(-1)"),
            ]
        )
        self.define(f"({expression}).contiguous()", f"np.array({numpy_expression}, order='C')")

    def run(self, inputs):
        tensors = {f"x{i}": tensor for i, tensor in enumerate(inputs)}
        exec("\n".join(self.lines), {"eagerly": eagerly}, tensors)
        return [tensors[name] for name in self.names]


@pytest.mark.parametrize("first_seed", range(0, 400, 50))
def test_random_programs_match_numpy_and_finite_differences(first_seed, kernels):
    for seed in range(first_seed, first_seed + 50):
        program = Program(seed)
        try:
            for requires_grad in (False, True):
                results = program.run([to_tensor(x, "float64").requires_grad_(requires_grad) for x in program.inputs])
                for name, result in zip(program.names, results, strict=True):
                    assert_close(to_numpy(result), program.arrays[name], 1e-12, 1e-12)
            check_gradients(program.run, program.inputs)
            check_second_gradients(program.run, program.inputs)
        except Exception as error:
            shapes = [array.shape for array in program.inputs]
            raise AssertionError("\n".join([f"seed {seed}, inputs of shapes {shapes}", *program.lines])) from error
