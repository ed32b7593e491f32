"""Every op's values, shapes, dtypes and effects, from the samples in its spec."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from arrays import CATEGORY, assert_close, assert_holds, dtype_name, to_numpy
from expectations import evaluate, expected_results, tolerance
from samples import LAYOUT_CHOICES, OPS, dtypes_of, each_op, elementwise_text, has_samples, make_sample, samples_of

import eagerly


@each_op()
def test_results_match_numpy_in_every_dtype_and_layout(op, kernels):
    for sample in samples_of(op):
        expected = expected_results(sample)
        for layout in LAYOUT_CHOICES if len(sample.arrays) > 1 else LAYOUT_CHOICES[:-1]:
            with sample.named(layout):
                for result, wanted in zip(sample.call(sample.tensors(layout)), expected, strict=True):
                    assert_holds(result, wanted, *tolerance(op, wanted))


@each_op(lambda op: op.elementwise)
def test_elementwise_results_match_numpy_when_split_between_threads(op):
    for shapes, layout in ([(70_001,)], "contiguous"), ([(263, 267), (267,)], "mixed"):
        sample = make_sample(op, elementwise_text(op, shapes), "float32" if "float" in op.dtypes else "int32")
        (expected,) = expected_results.__wrapped__(sample)
        assert_holds(*sample.call(sample.tensors(layout)), expected, *tolerance(op, expected))


@each_op(lambda op: op.effects.reads_values)
def test_the_meta_device_has_no_values_to_read(op):
    sample = samples_of(op)[0]
    with pytest.raises(NotImplementedError, match="meta"):
        sample.call([tensor.to("meta") for tensor in sample.tensors()])


@each_op(lambda op: not op.effects.reads_values)
def test_the_meta_device_gives_the_same_shapes_and_dtypes(op):
    for sample in samples_of(op, "bool", "int32", "bfloat16", "float32"):
        on_meta = replace(sample, args=tuple("meta" if isinstance(x, str) and x == "cpu" else x for x in sample.args))
        device = {} if sample.arrays or on_meta.arguments["device"] else {"device": "meta"}
        with sample.named():
            results = on_meta.call([tensor.to("meta") for tensor in sample.tensors()], **device)
            assert [(x.device.type, tuple(x.shape), dtype_name(x.dtype)) for x in results] == [
                ("meta", wanted.values.shape, wanted.dtype) for wanted in expected_results(sample)
            ]


@each_op(lambda op: any(param.type.holds_tensors for param in op.params))
def test_only_the_declared_arguments_are_changed_or_aliased(op, kernels):
    aliased = False
    for sample in samples_of(op, "bool", "int64", "float32"):
        changed = sample.arguments.get(op.effects.mutates)
        shared = sample.arguments.get(op.effects.aliases or op.effects.mutates)
        for layout in ("contiguous", "gaps"):
            tensors = sample.tensors(layout)
            with sample.named(layout):
                results = sample.call(tensors)
                for array, tensor in zip(sample.arrays, tensors, strict=True):
                    overlaps = any(np.shares_memory(result.numpy(), tensor.numpy()) for result in results)
                    aliased |= overlaps
                    assert array is shared or not (overlaps or any(result is tensor for result in results))
                    if array is changed:
                        assert results[0] is tensor
                        assert tensor._version > 0
                    else:
                        assert tensor._version == 0
                        assert_close(to_numpy(tensor), array.values)
    assert aliased == bool(op.effects.aliases or op.effects.mutates)


@each_op(lambda op: op.params[0].type.holds_tensors and set(dtypes_of(op)) != set(CATEGORY))
def test_a_dtype_outside_the_spec_raises(op):
    text = elementwise_text(op, [(3,)]) if op.elementwise else op.samples[0]
    for dtype in {"bool", "int32", "bfloat16", "float32"} - set(dtypes_of(op)):
        sample = make_sample(op, text, dtype)
        with sample.named(), pytest.raises(RuntimeError):
            sample.call(sample.tensors())


@each_op(lambda op: op.formula and op.numpy and "float" in op.dtypes and not op.returns_bool)
def test_a_formula_can_stand_in_for_a_missing_numpy_expression(op):
    """This is the route by which an entry with only a formula is tested."""
    sample = make_sample(op, elementwise_text(op, [(50,)]), "float64")
    arguments = [getattr(argument, "values", argument) for argument in sample.args]
    assert_close(evaluate(replace(op, numpy=None), *arguments), evaluate(op, *arguments), 1e-12, 1e-12)


def test_every_op_has_samples_or_a_test_of_its_own():
    sources = "".join(path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    called = set(re.findall(r"\.(\w+)\(", sources))
    untested = [op.name for op in OPS.values() if not has_samples(op) and op.name not in called]
    assert not untested, "give these ops `samples` and `numpy` in their specs, or call them from a test in tests/ops"


def test_every_op_with_samples_has_a_reference():
    assert not [op.name for op in OPS.values() if has_samples(op) and not (op.numpy or op.formula)]


def test_every_op_is_bound():
    assert not [name for name in OPS if not callable(getattr(eagerly._C_ops, name, None))]
