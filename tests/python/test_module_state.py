"""A module's tables, and loading and moving big models: ties stay, and no second copy is made."""

import copy
import pickle
import weakref
from collections import OrderedDict

import pytest

import eagerly
from eagerly import nn


def tied(device=None):
    net = nn.Sequential(*(nn.Linear(2, 2, device=device) for _ in range(3)))
    net[2].weight = net[0].weight
    net[0].table = net[1].table = nn.Buffer(eagerly.rand(2, device=device))
    return net


def is_tied(net):
    return net[0].weight is net[2].weight and net[0].table is net[1].table


def values(module):
    return {key: tensor.tolist() for key, tensor in module.state_dict().items()}


def storages():
    return eagerly._C.live_objects()["storages"]


def test_a_write_to_a_table_shows_in_the_attribute():
    layer, tensor = nn.Linear(1, 1), eagerly.ones(1, 1)
    layer._parameters["weight"] = tensor
    layer._buffers.update(count=tensor)
    layer._buffers["weight"] = layer._parameters["weight"]
    del layer._parameters["weight"]
    layer._parameters.pop("bias")
    assert layer.weight is layer.count is tensor and not hasattr(layer, "bias")
    layer._buffers = OrderedDict(other=tensor)
    assert layer.other is tensor and not hasattr(layer, "count")


def test_a_write_to_the_table_of_a_container_shows_in_its_items():
    layers, tanh = nn.ModuleList([nn.ReLU()]), nn.Tanh()
    assert type(layers[0]) is nn.ReLU
    layers._modules["0"] = tanh
    assert layers[0] is tanh


def by_dict(module):
    twin = type(module).__new__(type(module))
    vars(twin).update(vars(module))
    return twin


@pytest.mark.parametrize("duplicate", [copy.copy, by_dict])
def test_a_shallow_copy_shares_members_but_not_later_assignments(duplicate):
    layer = nn.Linear(1, 1)
    bias, twin = layer.bias, duplicate(layer)
    twin.bias = None
    assert twin.weight is layer.weight and layer.bias is bias and twin.bias is None
    assert (list(layer.state_dict()), list(twin.state_dict())) == (["weight", "bias"], ["weight"])


def test_parameters_come_in_the_order_of_their_names():
    net = tied()
    net.again, net.absent, net.scale = net[1], None, nn.Parameter(eagerly.ones(1))
    net[0].inner = nn.Sequential(net[2])
    assert list(map(id, net.parameters())) == [id(parameter) for _, parameter in net.named_parameters()]
    assert list(map(id, net.buffers())) == [id(buffer) for _, buffer in net.named_buffers()]
    assert [parameter is net.scale for parameter in net.parameters(recurse=False)] == [True]


def test_parameters_follow_an_override_of_their_names():
    class BiasOnly(nn.Linear):
        def named_parameters(self, *args, **kwargs):
            return [("bias", self.bias)]

    assert [parameter.ndim for parameter in BiasOnly(1, 1).parameters()] == [1]


@pytest.mark.parametrize(
    "convert", [lambda m: m.double(), lambda m: m.to("meta"), lambda m: m.to("meta").to_empty(device="cpu")]
)
def test_conversion_keeps_ties(convert):
    net = tied()
    weight = net[0].weight
    assert is_tied(convert(net)) and net[0].weight is weight


def test_conversion_holds_one_extra_tensor_at_most(leaked):
    net, counts = tied(), []
    del net[1].table
    before = storages()

    def convert(tensor):
        converted = tensor.double()
        counts.append(storages() - before)
        return converted

    net._apply(convert)
    assert counts == [1] * 6 and storages() == before


@pytest.mark.parametrize("keep_vars", [False, True])
def test_a_meta_model_is_assigned_part_by_part_without_a_copy(leaked, keep_vars):
    source, net = tied(), tied("meta")
    state = source.state_dict(keep_vars=keep_vars)
    del state["2.weight"], state["0.table"]  # files often hold a tied tensor once
    before = storages()
    for key, tensor in state.items():
        net.load_state_dict({key: tensor}, strict=False, assign=True)
        assert is_tied(net) and storages() <= before
    pointers = [[tensor.data_ptr() for tensor in model.state_dict().values()] for model in (net, source)]
    assert pointers[0] == pointers[1]
    assert all(type(parameter) is nn.Parameter and parameter.requires_grad for parameter in net.parameters())


def test_assigning_to_one_child_keeps_its_ties_and_frees_the_old_elements(leaked):
    net = tied()
    before = storages()
    net[0].load_state_dict({"weight": eagerly.ones(2, 2)}, strict=False, assign=True)
    assert net[2].weight.tolist() == [[1, 1], [1, 1]] and storages() == before


def test_a_load_keeps_nothing_of_the_dict(leaked):
    net, tensor = tied(), eagerly.ones(2)
    reference = weakref.ref(tensor)
    net.load_state_dict({"1.bias": tensor}, strict=False)
    del tensor
    assert reference() is None and net[1].bias.tolist() == [1, 1]


def test_backward_through_a_weight_that_was_since_assigned_raises():
    layer = nn.Linear(1, 1)
    loss = layer(eagerly.ones(1, 1, requires_grad=True)).sum()
    layer.load_state_dict(nn.Linear(1, 1).state_dict(), assign=True)
    with pytest.raises(RuntimeError, match=r"in.?place"):
        loss.backward()


@pytest.mark.parametrize("assign", [False, True])
def test_a_rejected_dict_changes_nothing_despite_built_in_overrides_and_pre_hooks(assign):
    net = nn.Sequential(nn.BatchNorm1d(2), nn.LazyLinear(2), nn.Linear(2, 2))
    net[0].register_load_state_dict_pre_hook(lambda *unused: None)
    before = values(net[0])
    state = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2), nn.Linear(2, 3)).state_dict()
    with pytest.raises(RuntimeError, match=r"mismatch for '2\.weight'"):
        net.load_state_dict({key: tensor + 1 for key, tensor in state.items()}, assign=assign)
    assert values(net[0]) == before and net[1].has_uninitialized_params()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_copies_of_lazy_and_parametrized_modules_are_independent(duplicate):
    net = nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), nn.LazyLinear(1))
    net.scratch = nn.UninitializedBuffer(persistent=False)
    twin = duplicate(net)
    twin(eagerly.ones(2))
    twin.scratch.materialize((3,))
    nn.utils.parametrize.remove_parametrizations(twin[0], "weight")
    assert [type(layer) for layer in twin] == [nn.Linear, nn.Linear] and twin.scratch.shape == (3,)
    assert net[0].weight.tolist() == twin[0].weight.tolist() and net[1].has_uninitialized_params()


def test_a_rejected_parametrization_changes_nothing():
    class Halve(nn.Flatten):
        def right_inverse(self, value):
            return value / 2

    layer = nn.Linear(2, 2)
    before = values(layer)
    with pytest.raises(ValueError, match="shape"):
        nn.utils.parametrize.register_parametrization(layer, "weight", Halve(0))
    assert type(layer) is nn.Linear and values(layer) == before
