"""Every op's gradients, from the samples in its spec."""

from dataclasses import replace

import numpy as np
from arrays import CATEGORY, EPSILON, Array, assert_close, assert_same, to_numpy
from expectations import expected_results
from finite_differences import check_gradients, check_second_gradients, gradients, random_like
from samples import LAYOUT_CHOICES, each_op, samples_of

import eagerly


def gives_floats(sample):
    return any(CATEGORY[result.dtype] == "float" for result in expected_results(sample))


def differentiable_samples(op, dtype):
    """Leaves out the samples that mix dtypes."""
    return [
        sample
        for sample in samples_of(op, dtype)
        if {array.dtype for array in sample.arrays if array.differentiable} == {dtype} and gives_floats(sample)
    ]


each_differentiable_op = each_op(lambda op: op.differentiable and differentiable_samples(op, "float64"))


def float_results(sample, tensors):
    if sample.op.effects.mutates:
        tensors = [tensors[0].clone(), *tensors[1:]]  # a leaf may not be overwritten
    return [result for result in sample.call(tensors) if result.is_floating_point()]


def as_function(sample):
    """The call as a function of its differentiable tensors, and their values."""

    def function(inputs):
        remaining = iter(inputs)
        return float_results(sample, [next(remaining) if x.differentiable else x.tensor() for x in sample.arrays])

    return function, [array.values for array in sample.arrays if array.differentiable]


def gradients_of(sample, layout="contiguous", only=None, create_graph=False):
    tensors = sample.tensors(layout)
    inputs = [tensor for tensor, array in zip(tensors, sample.arrays, strict=True) if array.differentiable]
    inputs = [tensor.requires_grad_() for tensor in (inputs if only is None else [inputs[only]])]
    outputs = float_results(sample, tensors)
    cotangents = random_like(outputs)
    if layout in ("gaps", "permuted"):
        cotangents = [Array(to_numpy(cotangent), "float64").tensor(layout) for cotangent in cotangents]
    return gradients(outputs, inputs, cotangents, create_graph)


@each_differentiable_op
def test_gradients_match_finite_differences(op, kernels):
    for sample in differentiable_samples(op, "float64"):
        with sample.named():
            check_gradients(*as_function(sample))


@each_differentiable_op
def test_second_gradients_match_finite_differences(op, kernels):
    for sample in differentiable_samples(op, "float64"):
        with sample.named():
            check_second_gradients(*as_function(sample))


@each_differentiable_op
def test_gradients_do_not_depend_on_layout_or_on_being_recorded(op, kernels):
    """A backward that records nothing takes fused kernels, and contiguous operands take short cuts."""
    for sample in differentiable_samples(op, "float64"):
        expected = gradients_of(sample, create_graph=True)
        for layout in LAYOUT_CHOICES:
            with sample.named(layout):
                for grad, wanted in zip(gradients_of(sample, layout), expected, strict=True):
                    assert not grad.requires_grad
                    assert_same(grad, wanted, 1e-12, 1e-12)


@each_differentiable_op
def test_each_gradient_can_be_asked_for_alone(op):
    """A node saves only what the required gradients need."""
    for sample in differentiable_samples(op, "float64"):
        for position, wanted in enumerate(gradients_of(sample)):
            with sample.named(f"input {position}"):
                assert_same(*gradients_of(sample, only=position), wanted, 1e-12, 1e-12)


@each_differentiable_op
def test_gradients_in_other_dtypes_match_those_in_float64(op, kernels):
    for sample in samples_of(op, "float16", "bfloat16", "float32", "float64"):
        inputs = [array for array in sample.arrays if array.differentiable]
        if all(array.dtype == "float64" for array in inputs) or not gives_floats(sample):
            continue
        widened = [replace(x, dtype="float64") if CATEGORY[x.dtype] == "float" else x for x in sample.arrays]
        epsilon = max(EPSILON[array.dtype] for array in inputs)
        with sample.named():
            expected = [to_numpy(grad) for grad in gradients_of(sample.with_arrays(widened))]
            for array, grad, wanted in zip(inputs, gradients_of(sample), expected, strict=True):
                assert grad.dtype is getattr(eagerly, array.dtype)
                # Each element of a broadcast input's gradient is a sum of rounded terms, which may cancel.
                terms = sum(result.values.size for result in expected_results(sample)) / max(wanted.size, 1)
                scale = np.abs(wanted).max(initial=1) * np.sqrt(max(terms, 1))
                assert_close(to_numpy(grad), wanted, 8 * epsilon, 8 * epsilon * scale)


@each_op(lambda op: "float" in op.dtypes and not op.effects.mutates and samples_of(op, "float32")[0].arrays)
def test_results_require_grad_only_if_they_are_differentiable_and_recording_is_on(op):
    for sample in samples_of(op, "float32"):
        tensors = [array.tensor().requires_grad_(array.differentiable) for array in sample.arrays]
        wanted = op.differentiable and any(array.differentiable for array in sample.arrays)
        with sample.named():
            for result in sample.call(tensors):
                assert result.requires_grad == (wanted and result.is_floating_point())
            with eagerly.no_grad():
                assert all(result.grad_fn is None for result in sample.call(tensors))
