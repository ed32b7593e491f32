"""Modules. transcripts/modules.txt has the names, texts and values that must equal PyTorch's."""

import copy
import math
import pickle
import weakref

import numpy as np
import pytest

import eagerly
from eagerly import nn


def model():
    net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    net.register_buffer("seen", eagerly.zeros(2))
    return net


def values(module):
    return {key: tensor.tolist() for key, tensor in module.state_dict().items()}


def test_a_parameter_is_a_leaf_that_shares_its_data():
    data = eagerly.ones(2, requires_grad=True) * 2
    parameter = nn.Parameter(data)
    assert parameter.is_leaf and parameter.requires_grad
    assert parameter.data_ptr() == data.data_ptr()
    assert type(parameter + 1) is eagerly.Tensor
    assert nn.Parameter().shape == (0,)


def test_a_parameter_needs_a_tensor_that_can_have_a_gradient():
    with pytest.raises(TypeError, match="list"):
        nn.Parameter([1.0])
    with pytest.raises(RuntimeError, match="float"):
        nn.Parameter(eagerly.tensor([1]))


def test_a_call_reaches_forward_however_it_is_spelled_or_replaced():
    class Echo(nn.Module):
        def forward(self, *args, **kwargs):
            return args, kwargs

    class Wrapper(Echo):
        def __call__(self, *args):
            return super().__call__(*args, module=1)

    echo = Echo()
    assert echo(1, key=2) == ((1,), {"key": 2})
    assert nn.Module.__call__(echo, 1, module=2) == ((1,), {"module": 2})
    assert Wrapper()(3) == ((3,), {"module": 1})
    Echo.forward = lambda self: "class"
    assert echo() == "class"
    echo.forward = lambda: "instance"
    assert echo() == "instance"


def test_a_module_without_forward_says_so():
    with pytest.raises(NotImplementedError, match="forward"):
        nn.Module()(1)


def test_assignment_and_del_keep_the_tables_in_step():
    module = nn.Module()
    module.member = 3
    module.member = nn.Parameter(eagerly.ones(1))
    assert list(module.state_dict()) == ["member"]
    module.member = None
    assert module.member is None and not list(module.parameters())
    del module.member
    module.member = nn.Linear(1, 1, bias=False)
    assert list(module.state_dict()) == ["member.weight"]
    module.member = nn.Parameter(eagerly.ones(1))
    assert list(module.state_dict()) == ["member"] and not list(module.children())
    del module.member
    assert not hasattr(module, "member") and not module.state_dict()


def test_a_buffer_stays_a_buffer_when_it_is_assigned():
    net = model()
    net.seen = net.seen + 1
    assert [buffer.tolist() for buffer in net.buffers()] == [[1.0, 1.0]]
    with pytest.raises(TypeError, match="'seen' must be a Tensor"):
        net.seen = 3


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda m: setattr(m, "weight", eagerly.ones(1, 1)), TypeError, "must be a Parameter"),
        (lambda m: setattr(m, "weight", nn.Tanh()), TypeError, "must be a Parameter"),
        (lambda m: m.register_buffer("weight", eagerly.ones(1)), KeyError, "already has"),
        (lambda m: m.register_parameter("a.b", None), KeyError, "contain '.'"),
        (lambda m: m.register_parameter("", None), KeyError, "empty"),
        (lambda m: m.register_module(3, None), TypeError, "string"),
        (lambda m: m.add_module("child", len), TypeError, "must be a Module"),
        (lambda m: m.train("yes"), ValueError, "True or False"),
        (lambda m: m.to(eagerly.int32), TypeError, "floating-point"),
        (lambda m: m.wieght, AttributeError, "wieght"),
    ],
)
def test_mistakes_are_named_and_change_nothing(mistake, error, cause):
    layer = nn.Linear(1, 1)
    before = values(layer)
    with pytest.raises(error, match=cause):
        mistake(layer)
    assert values(layer) == before


def test_forgetting_the_base_constructor_is_named():
    class Forgetful(nn.Module):
        def __init__(self):
            self.layer = nn.Tanh()

    with pytest.raises(AttributeError, match=r"super\(\).__init__"):
        Forgetful()


def test_modes_reach_every_member():
    net = model()
    assert net.eval() is net and not any(module.training for module in net.modules())
    assert all(module.training for module in net.train().modules())
    assert not any(parameter.requires_grad for parameter in net.requires_grad_(False).parameters())


def test_zero_grad_drops_or_zeroes():
    layer = nn.Linear(2, 1)
    layer(eagerly.ones(2)).sum().backward()
    grad = layer.weight.grad
    layer.zero_grad(set_to_none=False)
    assert layer.weight.grad is grad and grad.tolist() == [[0.0, 0.0]]
    layer.zero_grad()
    assert layer.weight.grad is None


@pytest.mark.parametrize(
    "convert",
    [lambda m: m.double(), lambda m: m.to("cpu", eagerly.float64), lambda m: m.to(eagerly.ones(1).double())],
)
def test_conversion_keeps_parameters_and_converts_their_gradients(convert):
    net = model()
    net(eagerly.ones(3)).sum().backward()
    bias, before = net[2].bias, values(net)
    convert(net)
    assert net[2].bias is bias and values(net) == before
    assert {bias.dtype, bias.grad.dtype, net.seen.dtype} == {eagerly.float64}
    net(eagerly.ones(3).double()).sum().backward()
    assert bias.grad.tolist() == [2.0, 2.0] and bias.grad.dtype == eagerly.float64


def test_a_model_runs_on_meta():
    assert model().to("meta")(eagerly.ones(5, 3, device="meta")).shape == (5, 2)


def test_loading_copies_the_values():
    source, target = model(), model()
    weight = target[0].weight
    target.load_state_dict(source.state_dict())
    assert values(target) == values(source)
    assert target[0].weight is weight and weight.data_ptr() != source[0].weight.data_ptr()


def test_a_state_dict_shares_elements_but_no_history():
    layer = nn.Linear(1, 1)
    weight = layer.state_dict()["weight"]
    assert weight.data_ptr() == layer.weight.data_ptr() and not weight.requires_grad
    assert layer.state_dict(keep_vars=True)["weight"] is layer.weight


def test_a_rejected_state_dict_lists_every_fault_and_changes_nothing():
    net = model()
    before = values(net)
    state = model().state_dict() | {"2.bias": eagerly.ones(1), "seen": [0.0], "extra": eagerly.ones(1)}
    del state["0.bias"]
    with pytest.raises(RuntimeError) as raised:
        net.load_state_dict(state)
    for fault in ["mismatch for '2.bias'", "'seen' must be a tensor", "Missing keys: '0.bias'", "keys: 'extra'"]:
        assert fault in str(raised.value)
    assert values(net) == before


def test_a_meta_module_is_loaded_by_assignment():
    source, target = nn.Linear(2, 2), nn.Linear(2, 2, device="meta")
    with pytest.raises(RuntimeError, match="assign=True"):
        target.load_state_dict(source.state_dict())
    target.load_state_dict(source.state_dict(), assign=True)
    assert values(target) == values(source)
    assert isinstance(target.weight, nn.Parameter) and target.weight.requires_grad


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_is_independent_and_keeps_tied_weights_tied(duplicate):
    net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    net[1].weight = net[0].weight
    twin = duplicate(net)
    assert values(twin) == values(net)
    assert twin[0].weight is twin[1].weight is next(twin.parameters())
    assert type(twin[0].weight) is nn.Parameter and twin[0].weight.requires_grad
    assert twin[0].weight.data_ptr() != net[0].weight.data_ptr()


def test_a_module_is_freed_without_the_collector(leaked):
    net = model()
    net(eagerly.ones(3)).sum().backward()
    reference = weakref.ref(net)
    del net
    assert reference() is None and not leaked()


def test_appending_to_a_slice_overwrites_nothing():
    tail = model()[1:].append(nn.ReLU())
    assert [type(layer) for layer in tail] == [nn.Tanh, nn.Linear, nn.ReLU]
    with pytest.raises(IndexError, match="3 modules"):
        tail[3]


def test_linear_is_affine():
    layer, x = nn.Linear(3, 2, dtype=eagerly.float64), np.arange(12.0).reshape(4, 3)
    expected = x @ np.array(layer.weight.tolist()).T + layer.bias.tolist()
    np.testing.assert_allclose(layer(eagerly.tensor(x)).tolist(), expected, rtol=1e-12, atol=1e-12)
    assert nn.Linear(0, 2)(eagerly.ones(1, 0)).tolist() == [[0.0, 0.0]]


@pytest.mark.parametrize("layer", [nn.ReLU, nn.LeakyReLU, nn.SiLU])
def test_inplace_decides_whether_the_input_is_overwritten(layer):
    x = eagerly.tensor([-1.0])
    expected = layer()(x).tolist()
    assert x.tolist() == [-1.0]
    assert layer(inplace=True)(x) is x and x.tolist() == expected


def test_softmax_without_a_dim_warns_of_its_guess():
    with pytest.warns(UserWarning, match="dim=1"):
        assert nn.Softmax()(eagerly.ones(4, 2)).tolist() == [[0.5, 0.5]] * 4


@pytest.mark.parametrize(
    ("fill", "std", "uniform"),
    [
        (lambda w: w, 1 / math.sqrt(3 * 400), True),
        (nn.init.xavier_uniform_, math.sqrt(2 / 500), True),
        (lambda w: nn.init.xavier_normal_(w, gain=3), 3 * math.sqrt(2 / 500), False),
        (lambda w: nn.init.kaiming_uniform_(w, a=2), math.sqrt(2 / 5 / 400), True),
        (lambda w: nn.init.kaiming_normal_(w, mode="fan_out", nonlinearity="relu"), math.sqrt(2 / 100), False),
    ],
)
def test_initial_weights_have_their_distribution(fill, std, uniform):
    eagerly.manual_seed(0)
    weights = fill(nn.Linear(400, 100).weight).detach().numpy()
    # With 40,000 draws, both margins are over five standard errors.
    assert abs(weights.mean()) < 0.03 * std
    assert weights.std() == pytest.approx(std, rel=0.02)
    assert (np.abs(weights).max() < 1.7321 * std) == uniform


def test_init_fills_without_recording_and_checks_its_arguments():
    weight = nn.Parameter(eagerly.empty(1, 2))
    assert nn.init.ones_(weight).tolist() == [[1.0, 1.0]] and weight.is_leaf
    assert nn.init.zeros_(weight).tolist() == [[0.0, 0.0]]
    with pytest.raises(ValueError, match="2 dimensions"):
        nn.init.xavier_normal_(eagerly.empty(3))
    with pytest.raises(ValueError, match="fan_up"):
        nn.init.kaiming_normal_(weight, mode="fan_up")
    with pytest.raises(ValueError, match="swish"):
        nn.init.calculate_gain("swish")
