"""Bad calls raise the type of exception that PyTorch raises."""

import pytest
from arrays import Array
from eagerly.codegen.model import Type
from samples import each_op, samples_of

import eagerly

BAD_DIMENSIONS = """
    x.sum((0, 2)); x.sum(-3); x.sum(2**40); scalar.sum(1); scalar.softmax(-2); x.transpose(0, 2); x.permute(0, 2)
    x.squeeze(2); x.unsqueeze(3); x.unsqueeze(-4); x.flatten(2); x.select(2, 0); x.narrow(2, 0, 1); x.split(1, 2)
    x.chunk(2, -3); x.unbind(2); scalar.unbind(); scalar.select(0, 0); cat([x, x], 2); stack([x, x], 3); x.size(2)
    empty.max(0); empty.amax(0); empty.argmax(0); empty.argmax()
"""
BAD_POSITIONS = """
    x.select(0, 2); x.select(1, -4); x.narrow(1, 4, 0); v.index_select(0, tensor([3])); v.index_select(0, tensor([-1]))
    F.cross_entropy(x, tensor([0, 3])); F.cross_entropy(x, tensor([-1, 0])); F.nll_loss(x, tensor([0, 3]))
    F.cross_entropy(x, tensor([0, 3]), v); F.cross_entropy(x, tensor([0, 2**40]), label_smoothing=0.1)
"""
BAD_SHAPES = """
    x + ones(2); v.add_(x); v.copy_(x); where(x > 0, x, ones(4)); v.masked_fill_(x > 0, 1); x.sum((0, -2))
    x.view(4); x.view(-1, -1); x.view(-1, 4); x.view(-2, -3); x.t().view(6); x.reshape(7); empty.view(0, -1)
    x.permute(0); x.permute(0, 0); ones(1, 1, 1).t(); x.expand(3); x.expand(2, 4); x.expand(-1, 2, 3); v.expand(-2, 3)
    x.flatten(1, 0); x.narrow(1, 2, 2); x.narrow(1, 0, -1); x.split(0); x.split(-1); x.split([1, 2]); x.split([3, -1])
    x.chunk(0); x[:0].chunk(2**62)
    scalar.split(1); cat([x, v]); cat([x, x.t()]); cat([scalar, scalar]); stack([x, v]); stack([])
    x @ x; x @ ones(2); scalar @ v; x.mm(v); x.bmm(x); ones(2, 2, 3) @ ones(3, 3, 2); ones(2, 2, 3).bmm(ones(1, 3, 2))
    v.dot(ones(2)); x.dot(x); x.mv(x); F.linear(x, ones(4, 2)); F.linear(x, ones(4, 3), ones(3)); x.sum_to_size(2)
    x.gather(0, tensor([0])); x.gather(0, zeros(1, 4, dtype=int64)); x.scatter_add(0, zeros(3, 3, dtype=int64), x)
    empty.max(); x.item(); bool(x); ones(-1); x.new_zeros(2, -1); eye(-1); linspace(0, 1, -1); randperm(-1)
    add(x, x, out=ones(1, 3).expand(2, 3)); ones(1).expand(4).mul_(2); ones(1).expand(3).copy_(v)
"""
BAD_DTYPES = """
    x @ x.t().double(); x.long() @ x.t(); F.linear(x, x.double()); v.dot(v.double()); x.long().mean()
    x.long().add_(0.5); x.long().div_(2); x.long().exp_(); x.long().add(x.long(), alpha=0.5); -(x > 0)
    (x > 0) - (x > 0); x.long().softmax(0)
    x & x; where(x, x, x); x.masked_fill(x, 1); x.gather(0, x); v.index_select(0, v); exp(x, out=x.long())
    v.scatter_add(0, tensor([0]), v.double()); x.long().requires_grad_(); rand(2, dtype=int64); x.long().normal_()
    F.cross_entropy(x, tensor([0.0, 1.0])); full((1,), 300, dtype=uint8); zeros(1, dtype=int8).fill_(128)
    x.long().fill_(float('nan')); zeros(1, dtype=int8).masked_fill(tensor([True]), 1000)
"""
BAD_VALUES = """
    x.long() // 0; x.long() % 0; x.long() // zeros(3, dtype=int64); x.clamp(); F.gelu(x, approximate='fast')
    arange(0, 1, 0); arange(1, 0); arange(0, 1, -1); arange(float('inf')); arange(float('nan')); randint(3, 3, (1,))
    x.uniform_(1, 0); x.normal_(0, -1); randint(300, (1,), dtype=uint8); x + x.to('meta'); ones(1, device='nowhere')
    x.to('meta').item(); F.cross_entropy(x, tensor([0, 1]), label_smoothing=1.5)
"""
TOO_LARGE = """
    zeros(2**62, 2**62); zeros(2**62); zeros(2**32, 2**32); ones(2**58); scalar.expand(2**58) + 1; arange(2**58)
    scalar.expand(2**40, 2**40); ones(2**20, 1).expand(-1, 2**38).contiguous(); x.view(2**62, 4, 6); eye(2**40)
    x.view(2**32, 2**32, -1); scalar.expand(2**40, 1) * scalar.expand(2**40); cat([scalar.expand(2**62)] * 4)
    x.split([2**63 - 1, 2**63 - 1, 4]); x.narrow(1, 1, 2**63 - 1); arange(0, 1e300); rand(2**58)
    ones(2**29, 0) @ ones(0, 2**29)
"""
BAD_ARGUMENTS = """
    add(x); add(x, 'one'); add(x, None); add(x, x, x, x); add(x, x, beta=1); add(x, x, other=x); exp([1.0]); x + 'one'
    x + None; x.sum(1.5); x.sum(dim=0, keepdim='no'); x.sum(dtype='float32'); x.view(2.0, 3.0); x.softmax(); cat(x)
    cat([x, 1]); zeros('two'); exp(x, out=1); x.transpose(0); x @ 2; len(scalar); iter(scalar)
"""
BAD_LOSSES = """
    F.cross_entropy(x, tensor([0, 1, 2])); F.nll_loss(x, tensor([0])); F.mse_loss(x, x, reduction='average')
    F.cross_entropy(x, tensor([0, 1]), reduction='average'); cat([])
"""


def calls(error, *tables):
    return [
        (call.strip(), error) for table in tables for line in table.strip().splitlines() for call in line.split(";")
    ]


def run(call):
    tensors = {"x": eagerly.ones(2, 3), "v": eagerly.ones(3), "scalar": eagerly.ones(()), "empty": eagerly.ones(0, 3)}
    return eval(call, vars(eagerly) | {"F": eagerly.nn.functional, "bool": bool, "float": float} | tensors)


@pytest.mark.parametrize(
    ("call", "error"),
    calls(IndexError, BAD_DIMENSIONS, BAD_POSITIONS)
    + calls(RuntimeError, BAD_SHAPES, BAD_DTYPES, BAD_VALUES, TOO_LARGE)
    + calls(TypeError, BAD_ARGUMENTS)
    + calls(ValueError, BAD_LOSSES),
)
def test_a_bad_call_raises_and_leaks_nothing(call, error, kernels):
    before = eagerly._C.live_objects()
    with pytest.raises(error, match=r"\w"):
        run(call)
    assert all(count <= before[kind] for kind, count in eagerly._C.live_objects().items())


@each_op(lambda op: any(param.type in (Type.DIM, Type.DIMS) for param in op.params) and op.variants)
def test_every_op_checks_its_dimension(op):
    name = next(param.name for param in op.params if param.type in (Type.DIM, Type.DIMS))
    for sample in samples_of(op, "float32"):
        ndim = max(sample.arrays[0].values.ndim, 1)
        arguments = {k: v.tensor() if isinstance(v, Array) else v for k, v in sample.arguments.items()}
        for dim in (ndim, -ndim - 1):
            with sample.named(), pytest.raises(IndexError):
                getattr(eagerly._C_ops, op.name)(**(arguments | {name: dim}))


@pytest.mark.parametrize("position", [3, -1, 2**40, -(2**63)])
def test_gather_and_scatter_check_every_position(position):
    x, index = eagerly.ones(3), eagerly.tensor([0] * 40_000 + [position])
    with pytest.raises((IndexError, RuntimeError), match=str(position)):
        x.gather(0, index)
    with pytest.raises((IndexError, RuntimeError), match=str(position)):
        x.scatter_add(0, index, eagerly.ones(40_001))


@pytest.mark.parametrize(
    "call",
    [
        "ones([1] * 65)",
        "scalar.view([1] * 65)",
        "scalar.expand([1] * 65)",
        "scalar[(None,) * 65]",
        "ones([1] * 64).unsqueeze(0)",
        "stack([ones([1] * 64)])",
    ],
)
def test_more_than_64_dimensions_raise(call):
    with pytest.raises(RuntimeError, match="64"):
        run(call)


def test_64_dimensions_work():
    x = eagerly.ones([2] + [1] * 62 + [3], requires_grad=True)
    y = (x * x).transpose(0, 63).sum(63)
    y.sum().backward()
    assert y.flatten().tolist() == [2, 2, 2]
    assert x.grad.flatten().tolist() == [2] * 6


def test_out_of_the_wrong_shape_raises_unless_it_is_empty():
    x = eagerly.ones(2, 3)
    with pytest.raises(RuntimeError):
        eagerly.add(x, x, out=eagerly.ones(3, 2))
    out = eagerly.empty(0)
    assert eagerly.add(x, x, out=out) is out
    assert out.tolist() == [[2, 2, 2], [2, 2, 2]]


@pytest.mark.parametrize(
    ("call", "parts"),
    [
        ("x + ones(7)", ["add", "3", "7"]),
        ("x.mm(ones(7, 5))", ["mm", "3", "7"]),
        ("x.sum(7)", ["7"]),
        ("x.view(7)", ["7", "6"]),
        ("x.long().mean()", ["mean", "int64"]),
        ("add(x, x, beta=1)", ["add", "beta"]),
        ("x + x.to('meta')", ["cpu", "meta"]),
    ],
)
def test_a_message_gives_what_arrived(call, parts):
    with pytest.raises((RuntimeError, IndexError, TypeError)) as raised:
        run(call)
    assert all(part in str(raised.value) for part in parts), raised.value
