"""The _foreach_ forms, in a loop and through a device's fused kernel."""

import pytest

import eagerly
from eagerly._samples.calls import make_sample, texts_of
from eagerly._specs import all_ops

FORMS = [(op, name) for op in all_ops().values() for name in op.foreach_names]


def vectors(*values, **options):
    return [eagerly.tensor(value, **options) for value in values]


def listed(tensors):
    return [tensor.tolist() for tensor in tensors]


@pytest.mark.parametrize(("op", "name"), FORMS, ids=lambda item: getattr(item, "name", item))
def test_each_form_equals_its_op_with_gradients(op, name):
    samples = [make_sample(op, text, "float64") for text in texts_of(op, "float64")]
    samples = [
        sample for sample in samples if len(sample.arrays) == len(samples[0].arrays) and "of=" not in sample.label
    ]
    outcomes = []
    for at_once in (True, False):
        leaves = [[tensor.requires_grad_() for tensor in sample.tensors()] for sample in samples]
        calls = [
            sample.with_arrays(x.clone() for x in own).arguments for sample, own in zip(samples, leaves, strict=True)
        ]
        if at_once:
            results = getattr(eagerly, f"_foreach_{name}")(*([call[key] for call in calls] for key in calls[0]))
        else:
            results = [getattr(eagerly._C_ops, op.name)(**call) for call in calls]
        sum(result.nan_to_num().sum() for result in results).backward()
        outcomes.append([*results, *(x.grad for own in leaves for x in own if x.grad is not None)])
    eagerly.testing.assert_close(*outcomes, rtol=0, atol=0, equal_nan=True)


def test_arguments_are_lists_or_shared_as_in_pytorch():
    xs, ys = vectors([1.0, 2.0], [3.0]), vectors([10.0, 20.0], [30.0])
    assert listed(eagerly._foreach_add(xs, ys, alpha=2)) == [[21, 42], [63]]
    assert listed(eagerly._foreach_mul(xs, [2, 3])) == [[2, 4], [9]]
    assert listed(eagerly._foreach_mul(xs, eagerly.tensor(2.0))) == [[2, 4], [6]]
    assert listed(eagerly._foreach_pow(2, xs)) == [[2, 4], [8]]
    assert listed(eagerly._foreach_addcmul(xs, xs, ys, [1, -1])) == [[11, 42], [-87]]
    assert listed(eagerly._foreach_maximum(xs, 1.5)) == [[1.5, 2], [3]]
    assert listed(eagerly._foreach_norm(xs, 1)) == [3, 3]
    assert eagerly._foreach_copy_(xs, ys, non_blocking=True) is xs and listed(xs) == listed(ys)
    assert listed(eagerly._foreach_zero_(xs)) == [[0, 0], [0]]


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ("[], 1", RuntimeError, "at least one tensor"),
        ("xs[0], 1", TypeError, "takes a list of tensors"),
        ("xs[0], xs", TypeError, "writes to a list"),
        ("xs, [1]", RuntimeError, "same length, got 2 and 1"),
        ("xs, [1, None]", TypeError, "at position 1, argument 'other' must be"),
        ("[xs[0], 3], 1", TypeError, "at position 1"),
        ("xs, xs[1]", RuntimeError, "must be 0-d"),
        ("xs, 1, 1, 1", TypeError, "too many"),
        ("xs, [xs[1], xs[0]]", RuntimeError, "doesn't match the result's shape"),
        ("[xs[0], eagerly.tensor([1])], 0.5", RuntimeError, "can't be cast"),
        ("[xs[0], eagerly.ones(1, requires_grad=True)], 1", RuntimeError, "leaf"),
        ("[xs[0], xs[1].expand(2)], 1", RuntimeError, "single memory location"),
    ],
)
def test_a_bad_call_changes_nothing(arguments, error, cause):
    xs = vectors([1.0, 2.0], [3.0])
    with pytest.raises(error, match=cause):
        eval(f"eagerly._foreach_add_({arguments})")
    assert listed(xs) == [[1, 2], [3]]


def test_a_tie_with_a_number_halves_the_gradient():
    x = eagerly.tensor([0.0, 1.0, 2.0], requires_grad=True)
    (eagerly._foreach_maximum([x], 1.0)[0] + 10 * eagerly._foreach_minimum([x], 1.0)[0]).sum().backward()
    assert x.grad.tolist() == [10, 5.5, 1]


def test_each_device_and_dtype_gets_one_launch_or_else_the_loop(queued, toy, launches):
    places = [
        ("queued", eagerly.float32),
        ("toy", eagerly.float32),
        ("queued", eagerly.float64),
        ("cpu", eagerly.int32),
    ] * 3
    xs = [eagerly.full((2,), n, dtype=dtype).to(device) for n, (device, dtype) in enumerate(places)]
    launches("toy")
    counted = launches("queued")
    sums = eagerly._foreach_add(xs, xs, alpha=2)
    assert counted() == {"_foreach_add": 2, "add": 3}
    eagerly._foreach_add_(xs, 1)
    assert counted() == {"_foreach_add": 2, "add": 3}
    assert listed(sums) == [[3 * n] * 2 for n in range(12)] and listed(xs) == [[n + 1] * 2 for n in range(12)]
    assert [(y.device, y.dtype) for y in sums] == [(x.device, x.dtype) for x in xs]
    assert [x._version for x in xs] == [1] * 12


def test_calls_that_depend_on_one_another_run_in_order(queued, launches):
    flat = eagerly.tensor([1.0, 2.0, 3.0, 4.0]).to("queued")
    counted = launches("queued")
    eagerly._foreach_add_([flat[:2], flat[2:]], 1)
    assert counted() == {"_foreach_add": 1}
    eagerly._foreach_add_([flat[:2], flat[2:]], [flat[2:], flat[:2]])
    assert counted() == {"add": 2} and flat.tolist() == [6, 8, 10, 13]


def test_calls_that_record_have_gradients_on_a_device_with_the_kernel(queued):
    xs = [x.to("queued").requires_grad_() for x in vectors([1.0], [2.0])]
    ys = eagerly._foreach_add_(eagerly._foreach_add(xs, xs, alpha=[2, 3]), xs)
    sum(ys).backward()
    assert listed(x.grad for x in xs) == [[4], [5]]


def test_an_optimizer_uses_the_fused_kernel(queued, launches):
    params = [eagerly.ones(50_000).to("queued").requires_grad_() for _ in range(3)]
    for param in params:
        param.grad = eagerly.ones(50_000).to("queued")
    counted = launches("queued")
    eagerly.optim.SGD(params, lr=0.25).step()
    assert counted() == {"_foreach_add": 1} and [param[-1].item() for param in params] == [0.75] * 3
