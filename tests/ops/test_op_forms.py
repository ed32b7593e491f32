"""Every generated form of an op against its `_C_ops` function, which the other tests check against NumPy."""

import operator

import numpy as np
import pytest
from arrays import FILLER, Array, assert_close, assert_same, dtype_name, rounded, to_numpy
from expectations import expected_results
from finite_differences import gradients
from promotion import rank
from samples import each_op, samples_of

import eagerly

FORM_DTYPES = ("bool", "int64", "float64")
CLOSE = (1e-12, 1e-12)


def method(name):
    return lambda tensor, *args, **kwargs: getattr(tensor, name)(*args, **kwargs)


def outcome(sample, function=None, layout="contiguous"):
    """The results followed by the gradients. The op gets copies of the leaves, so that it may overwrite them."""
    leaves = [array.tensor().requires_grad_(array.differentiable) for array in sample.arrays]
    tensors = [tensor.copy_(leaf) for tensor, leaf in zip(sample.tensors(layout), leaves, strict=True)]
    results = sample.call(tensors, function)
    inputs = [leaf for leaf in leaves if leaf.requires_grad]
    return results + gradients([result for result in results if result.is_floating_point()], inputs)


def check_form(sample, function, name, layout="contiguous"):
    with sample.named(name, layout):
        for actual, expected in zip(outcome(sample, function, layout), outcome(sample), strict=True):
            assert actual.requires_grad == expected.requires_grad
            # A gradient of a narrower input is rounded from a wider one, and the forms may round at different steps.
            assert_same(actual, expected, *(CLOSE if actual.dtype is eagerly.float64 else (2.0**-7, 2.0**-7)))


def starts_with_a_tensor(sample):
    return bool(sample.args) and isinstance(sample.args[0], Array)


def suits_an_operator(sample):
    return not sample.kwargs and len(sample.args) == sum(not param.has_default for param in sample.op.params)


def check_in_place(sample, function, name):
    def overwrite(tensor, *args, **kwargs):
        assert function(tensor, *args, **kwargs) is tensor
        assert tensor._version > 1  # filling it was the first write
        return tensor

    target, (result,) = sample.args[0], expected_results(sample)
    if result.values.shape != target.values.shape or rank(result.dtype) > rank(target.dtype):
        with sample.named(name), pytest.raises(RuntimeError):
            sample.call(sample.tensors(), function)
    elif result.dtype == target.dtype:
        for layout in ("contiguous", "gaps", "permuted"):
            check_form(sample, overwrite, name, layout)
    else:
        with sample.named(name):
            (expected,) = sample.call(sample.tensors())
            assert_same(*sample.call(sample.tensors(), function), expected.to(getattr(eagerly, target.dtype)))


@each_op(lambda op: op.variants & {"function", "method", "nn"})
def test_public_functions_and_methods(op):
    for name in op.public_names:
        for sample in samples_of(op, *FORM_DTYPES) or samples_of(op):
            if "function" in op.variants:
                check_form(sample, getattr(eagerly, name), f"eagerly.{name}")
            if "nn" in op.variants:
                check_form(sample, getattr(eagerly.nn.functional, name), f"functional.{name}")
            if "method" in op.variants and starts_with_a_tensor(sample):
                check_form(sample, method(name), f"Tensor.{name}")


@each_op(lambda op: op.qualified_names)
def test_functions_in_modules(op):
    for name in op.qualified_names:
        function = operator.attrgetter(name.replace("nn.", "nn.functional."))(eagerly)
        for sample in samples_of(op, *FORM_DTYPES):
            check_form(sample, function, name)


@each_op()
def test_every_argument_can_be_given_by_name(op):
    def by_name(*args, **kwargs):
        named = dict(zip((param.name for param in op.params), args, strict=False)) | kwargs
        return getattr(eagerly._C_ops, op.name)(**dict(reversed(named.items())))

    for sample in samples_of(op, *FORM_DTYPES) or samples_of(op):
        check_form(sample, by_name, "by name")


@each_op(lambda op: not op.effects.mutates)
def test_trace_op_fills_the_callers_outputs(op):
    def traced(*args, **kwargs):
        named = dict(zip((param.name for param in op.params), args, strict=False)) | kwargs
        inputs = {p.name: named.pop(p.name) for p in op.params if p.type.holds_tensors and p.name in named}
        outs = [eagerly.Tensor() for _ in expected_results(sample)]
        names = [result.name for result in op.visible_results]
        eagerly.trace_op(op.name, inputs, dict(zip(names, outs if len(names) > 1 else [outs], strict=True)), named)
        return outs

    for sample in samples_of(op, "float64") or samples_of(op):
        check_form(sample, traced, "trace_op")


@each_op(lambda op: op.operator)
def test_operators(op):
    for sample in filter(suits_an_operator, samples_of(op, *FORM_DTYPES)):
        check_form(sample, getattr(operator, f"__{op.operator}__"), op.operator)


@each_op(lambda op: op.elementwise and hasattr(operator, f"__i{op.operator}__"))
def test_augmented_assignment(op):
    for sample in filter(suits_an_operator, samples_of(op, *FORM_DTYPES)):
        if starts_with_a_tensor(sample):
            check_in_place(sample, getattr(operator, f"__i{op.operator}__"), f"i{op.operator}")


@each_op(lambda op: "inplace" in op.variants)
def test_in_place_forms(op, kernels):
    forms = {f"_C_ops.{op.name}_": getattr(eagerly._C_ops, f"{op.name}_")}
    if "method" in op.variants:
        forms |= {f"Tensor.{name}_": method(f"{name}_") for name in op.public_names}
    for sample in filter(starts_with_a_tensor, samples_of(op, *FORM_DTYPES)):
        for name, function in forms.items():
            check_in_place(sample, function, name)


@each_op(lambda op: "out" in op.variants and op.public_names)
def test_out_receives_the_results_and_nothing_around_it_is_written(op, kernels):
    function = getattr(eagerly, op.public_names[0])
    for sample in samples_of(op, *FORM_DTYPES):
        expected = sample.call(sample.tensors())
        for layout in ("contiguous", "gaps", "permuted"):
            blanks = [
                Array(rounded(np.full(x.values.shape, FILLER), x.dtype), x.dtype) for x in expected_results(sample)
            ]
            outs, buffers = zip(*(blank.tensor_and_buffer(layout) for blank in blanks), strict=True)
            with sample.named(layout):
                results = sample.call(sample.tensors(), function, out=outs if len(outs) > 1 else outs[0])
                for result, out, buffer, wanted in zip(results, outs, buffers, expected, strict=True):
                    assert result is out
                    assert out._version > 0
                    assert_same(out, wanted, *(CLOSE if out.dtype is eagerly.float64 else (2.0**-20, 2.0**-20)))
                    out.fill_(FILLER)
                    assert (to_numpy(buffer) == rounded(FILLER, dtype_name(out.dtype))).all()


@each_op(lambda op: "out" in op.variants and op.public_names and op.differentiable and "float" in op.dtypes)
def test_out_never_drops_a_gradient_silently(op):
    sample = samples_of(op, "float64")[0]
    outs = tuple(result.tensor() for result in expected_results(sample))
    tensors = [array.tensor().requires_grad_(array.differentiable) for array in sample.arrays]
    function, out = getattr(eagerly, op.public_names[0]), outs if len(outs) > 1 else outs[0]
    if not op.returns_bool:
        with pytest.raises(RuntimeError, match="out"):
            sample.call(tensors, function, out=out)
    with eagerly.no_grad():
        results = sample.call(tensors, function, out=out)
    assert_close(to_numpy(results[0]), expected_results(sample)[0].values, *CLOSE)


@each_op(lambda op: "factory" in op.variants)
def test_factories_make_leaves_that_require_grad_on_request(op):
    name = op.public_names[0]
    function = getattr(eagerly, name) if "function" in op.variants else method(name)
    for sample in samples_of(op, "int64", "float32"):
        with sample.named():
            if expected_results(sample)[0].dtype.startswith("float"):
                (result,) = sample.call(sample.tensors(), function, requires_grad=True)
                assert (result.requires_grad, result.is_leaf) == (True, True)
            else:
                with pytest.raises(RuntimeError):
                    sample.call(sample.tensors(), function, requires_grad=True)
