"""Each scenario runs on both libraries, and must report the same."""

import copy
import importlib
import inspect
import pickle
import warnings
from collections import OrderedDict

import pytest
import torch

import eagerly

SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


def plain(value):
    if isinstance(value, (torch.Tensor, eagerly.Tensor)):
        return [tuple(value.shape), pytest.approx(value.detach().double().flatten().tolist(), rel=1e-4, abs=1e-5)]
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value.replace("eagerly.", "torch.") if isinstance(value, str) else value


def unwrapped(value):
    return type(value)(map(unwrapped, value)) if type(value) in (list, tuple) else getattr(value, "expected", value)


def outcome(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except Exception as error:
        kinds = (IndexError, KeyError, AttributeError, TypeError, ValueError, RuntimeError, AssertionError)
        return next(kind for kind in kinds if isinstance(error, kind))
    return None


def wave(lib, *shape, phase=0):
    count = lib.Size(shape).numel()
    return (lib.arange(count) * 1.7 + phase).sin().view(shape)


def filled(lib, module):
    for phase, tensor in enumerate(module.state_dict().values()):
        tensor.copy_(wave(lib, *tensor.shape, phase=phase))
    return module


def report(module, x):
    module.zero_grad()
    y = module(x)
    y.square().sum().backward()
    return y, {name: p.grad for name, p in module.named_parameters()}, copy.deepcopy(module.state_dict())


@scenario
def forward_hooks_run_in_order_and_replace_values(lib, nn):
    layer, log = filled(lib, nn.Linear(2, 2)), []
    every = nn.modules.module
    layer.register_forward_pre_hook(lambda m, args: log.append("pre") or args[0] * 2)
    layer.register_forward_pre_hook(lambda m, a, k: ((k["input"] + 1,), {}), with_kwargs=True, prepend=True)
    layer.register_forward_hook(lambda m, args, y: log.append(args) or y * 3)
    last = layer.register_forward_hook(lambda m, a, k, y: log.append(k) or y - 1, with_kwargs=True, prepend=True)
    with (
        every.register_module_forward_pre_hook(lambda m, args: log.append(("global pre", args))),
        every.register_module_forward_hook(lambda m, a, k, y: log.append(("global", y)), with_kwargs=True),
    ):
        log.append(layer(input=wave(lib, 2)))
        log.append(nn.Tanh()(wave(lib, 2)))
    last.remove()
    return log, layer(input=wave(lib, 2)), nn.Tanh()(wave(lib, 2))


@scenario
def only_always_called_hooks_run_after_a_failure(lib, nn):
    layer, log = nn.Linear(2, 2), []
    layer.register_forward_hook(lambda m, a, y: log.append(("always", y is None)), always_call=True)
    layer.register_forward_hook(lambda m, a, y: 1 + y.nothing)
    layer.register_forward_hook(lambda m, a, y: log.append("plain"))
    layer.register_forward_hook(lambda m, a, y: log.append(("last", y is None)), always_call=True)
    return outcome(layer, lib.ones(3)), outcome(layer, lib.ones(2)), log


@scenario
def backward_hooks_see_and_replace_gradients(lib, nn):
    class Pair(nn.Module):
        def forward(self, a, scale, b, constant):
            return a * b * scale, "text", a + constant, b * 2

    pair, log = Pair(), []
    pair.register_full_backward_pre_hook(lambda m, go: log.append(go) or (go[0] * 2, *go[1:]))
    pair.register_full_backward_hook(lambda m, gi, go: log.append((gi, go)) or (gi[0] + 1, *gi[1:]))
    pair.register_full_backward_hook(lambda m, gi, go: log.append("first"), prepend=True)
    x = wave(lib, 3).requires_grad_()
    with nn.modules.module.register_module_full_backward_pre_hook(lambda m, go: log.append("global")):
        product, text, total, _ = pair(x, 3, x, lib.ones(3))
    (product.sum() + total.square().sum()).backward()
    return log, text, x.grad


@scenario
def backward_hooks_without_an_input_gradient_and_to_second_order(lib, nn):
    net, log = filled(lib, nn.Sequential(nn.Linear(2, 2), nn.Tanh())), []
    for layer in net:
        layer.register_full_backward_hook(lambda m, gi, go: log.append((type(m).__name__, gi, go)))
    net(wave(lib, 2)).sum().backward()
    x = wave(lib, 2).requires_grad_()
    (slope,) = lib.autograd.grad(net(x).sum(), x, create_graph=True)
    slope.square().sum().backward()
    with lib.no_grad():
        net(x)
    return log, x.grad, net[0].weight.grad


@scenario
def the_old_backward_hook_and_mistakes_with_hooks(lib, nn):
    layer, log, x = nn.Tanh(), [], wave(lib, 2).requires_grad_()
    layer.register_backward_hook(lambda m, gi, go: log.append((gi, go)) or (gi[0] * 2,))
    layer(x).sum().backward()
    short, odd = nn.Tanh(), nn.Tanh()
    short.register_full_backward_hook(lambda m, gi, go: ())
    odd.register_forward_pre_hook(lambda m, a, k: a, with_kwargs=True)
    mixed = outcome(layer.register_full_backward_hook, print)
    return log, x.grad, mixed, outcome(short(x).sum().backward), outcome(short(x).add_, 1), outcome(odd, x)


@scenario
def registration_hooks(lib, nn):
    every, log = nn.modules.module, []
    with (
        every.register_module_parameter_registration_hook(lambda m, name, p: log.append(name)),
        every.register_module_buffer_registration_hook(lambda m, name, b: b + 1),
        every.register_module_module_registration_hook(lambda m, name, child: nn.Tanh()),
    ):
        net = nn.Sequential(nn.Linear(1, 1, bias=False))
        net.register_buffer("count", lib.zeros(1))
        net.count = net.count * 5
    return log, repr(net), net.count


@scenario
def state_dict_hooks_versions_and_extra_state(lib, nn):
    log = []

    class Renamed(nn.Linear):
        _version = 3

        def get_extra_state(self):
            return {"note": 7}

        def set_extra_state(self, state):
            log.append(state)

        def _save_to_state_dict(self, destination, prefix, keep_vars):
            super()._save_to_state_dict(destination, prefix, keep_vars)
            destination[prefix + "old"] = destination.pop(prefix + "bias")

        def _load_from_state_dict(self, state, prefix, metadata, *rest):
            state[prefix + "bias"] = state.pop(prefix + "old") * 2
            super()._load_from_state_dict(state, prefix, metadata, *rest)
            log.append((dict(metadata), self.bias.clone()))

    net = filled(lib, nn.Sequential(nn.Linear(1, 2)))
    net.append(Renamed(2, 1))
    nn.init.ones_(net[1].weight), nn.init.ones_(net[1].bias)
    net[0].register_state_dict_pre_hook(lambda m, prefix, keep: log.append((prefix, keep)))
    net[0].register_state_dict_post_hook(lambda m, s, prefix, meta: s.update({prefix + "more": 1}) or meta.update(a=1))
    net[0].register_load_state_dict_pre_hook(lambda m, s, prefix, *rest: s.update({"0.bias": s["0.bias"] + 1}))
    net[0]._register_load_state_dict_pre_hook(lambda s, prefix, meta, *rest: log.append((list(s), dict(meta))))
    net[0].register_load_state_dict_post_hook(lambda m, keys: log.append(m.bias.clone()) or keys[1].remove("0.more"))
    state = net.state_dict()
    result = net.load_state_dict(state)
    net._register_state_dict_hook(lambda m, s, *rest: {"only": 1})
    return log, state, state._metadata, repr(result), net.state_dict()


@scenario
def missing_and_unexpected_keys(lib, nn):
    net = nn.Sequential(nn.Linear(1, 1), nn.BatchNorm1d(1))
    net.scale = nn.Parameter(lib.tensor(0.0))
    net.kept, net.dropped = nn.Buffer(lib.ones(1)), nn.Buffer(lib.ones(1), persistent=False)
    keys = ["scale", "_extra_state", "0", "0.weight.x", "00.weight", "dropped", "1.weight", "1.other"]
    return tuple(net.load_state_dict(dict.fromkeys(keys, lib.ones(1)), strict=False)), net.scale, list(net.state_dict())


@scenario
def members_by_path(lib, nn):
    net = filled(lib, nn.ModuleDict({"a": nn.Sequential(nn.Linear(1, 1), nn.BatchNorm1d(1))}))
    paths = ["", "a", "a.0", "a.0.weight", "a.1.running_mean", "a.2", "b.0", "a.0.in_features"]
    found = [[outcome(get, path) for path in paths] for get in (net.get_submodule, net.get_parameter, net.get_buffer)]
    values = net.get_parameter("a.0.bias"), net.get_buffer("a.1.running_var")
    puts = [outcome(net.set_submodule, path, nn.Tanh(), strict) for strict in (True, False) for path in paths[::-1]]
    return found, values, puts, repr(net), "0" in dir(nn.Sequential(nn.Tanh())), "weight" in dir(nn.Linear(1, 1))


@scenario
def conversions(lib, nn):
    def after(convert):
        net = convert(nn.Sequential(nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2)))
        return [(str(t.dtype), str(t.device), t.stride()) for t in net.state_dict().values()]

    forms = [
        lambda m: m.to(),
        lambda m: m.to(lib.float16, True),
        lambda m: m.to(dtype=lib.bfloat16, device="meta", non_blocking=True),
        lambda m: m.to(lib.empty(1, dtype=lib.float64, device="meta")),
        lambda m: m.to(memory_format=lib.channels_last),
        lambda m: m.to(memory_format=lib.channels_last).to("meta").to_empty(device="cpu"),
        lambda m: m.to_empty(device="meta", recurse=False),
        lambda m: m.type(lib.float64),
        lambda m: m.type(lib.HalfTensor).cpu().float(),
    ]
    mistakes = [outcome(nn.Tanh().to, *args) for args in [(lib.int8,), (lib.half, lib.half), ("nowhere",)]]
    return [after(form) for form in forms], mistakes


@scenario
def sequences_of_modules(lib, nn):
    log = []
    for make in (lambda layers: nn.Sequential(*layers), nn.ModuleList):
        layers = make([nn.Tanh(), nn.Tanh(), nn.ReLU(), nn.Sequential(nn.ELU())])
        layers.insert(1, nn.Sigmoid())
        layers += make([nn.Sequential(nn.ELU())])
        log += [repr(layers), repr(layers[1:4]), repr(layers.pop(-1)), repr(layers + layers[:1])]
        layers[lib.tensor(0)] = nn.GELU()
        del layers[1:3]
        log += [repr(layers), repr(layers[-1]), list(layers._modules), repr(make([]))]
        log += [outcome(layers.__getitem__, i) for i in (3, -4, "0")] + [outcome(layers.append, 3), len(layers)]
    twice = 2 * nn.Sequential(nn.Linear(1, 1))
    twice *= 2
    return log, repr(twice), len(list(twice.parameters())), outcome(twice.__mul__, 0), outcome(twice.__add__, [])


@scenario
def dicts_of_modules(lib, nn):
    layers = nn.ModuleDict({"b": nn.Tanh(), "a": nn.ReLU()})
    layers.update([("c", nn.ELU())])
    layers.update(nn.ModuleDict({"b": nn.GELU()}))
    popped = layers.pop("a")
    mistakes = [outcome(layers.__setitem__, key, nn.Tanh()) for key in ("keys", "x.y", 1)]
    mistakes += [outcome(layers.update, bad) for bad in (3, [1], [("a", 1, 2)])]
    return repr(layers), repr(popped), hasattr(layers, "a"), repr(layers.c), list(layers), "c" in layers, mistakes


@scenario
def containers_of_parameters(lib, nn):
    items = nn.ParameterList([wave(lib, 2, 3), "text"]).append(nn.Parameter(wave(lib, 1)))
    items[-2] = wave(lib, 2)
    items += [None]
    named = nn.ParameterDict({"b": wave(lib, 2), "a": 3})
    named |= OrderedDict(z=wave(lib, 1), c=wave(lib, 3))
    named.setdefault("d", wave(lib, 1))
    log = [repr(named | {"e": None}), named.popitem(), named.pop("z"), named.get("q", 5), list(reversed(named))]
    log += [repr(items), list(items[1:]), items.state_dict(), list(named.items()), named.copy().state_dict()]
    return log, outcome(items), outcome(items.__getitem__, 4), outcome(items.extend, lib.ones(2))


@scenario
def subclasses_that_bend_attribute_access(lib, nn):
    class Wrapper(nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(super().__getattr__("inner"), name)

    class Shadowed(nn.Module):
        @property
        def head(self):
            return "property"

    class Base:
        def __init__(self, size):
            self.size = size

    class Cooperative(nn.Module, Base):
        call_super_init = True

    wrapper, shadowed = Wrapper(nn.Linear(2, 3)), Shadowed()
    shadowed.head, shadowed.eval = nn.Tanh(), nn.ReLU()
    log = [wrapper.out_features, hasattr(wrapper, "absent"), list(wrapper.state_dict())]
    return log, shadowed.head, repr(shadowed.eval()), Cooperative(4).size, outcome(nn.Module, 4)


@scenario
def lazy_linear(lib, nn):
    layer = nn.LazyLinear(2).double()
    weight, before = layer.weight, (repr(layer), repr(layer.weight), layer.has_uninitialized_params())
    mistakes = outcome(lambda: weight.shape), outcome(lambda: weight.sum()), outcome(nn.init.normal_, weight)
    twin, loaded = copy.deepcopy(layer), nn.LazyLinear(2)
    layer(lib.ones(5, 3).double())
    loaded.load_state_dict(filled(lib, nn.Linear(4, 2)).state_dict())
    after = repr(layer), layer.weight is weight, type(weight).__name__, str(weight.dtype), len(layer._forward_pre_hooks)
    return before, mistakes, after, repr(twin), twin(lib.ones(7).double()).shape, loaded(lib.ones(4)), repr(loaded)


@scenario
def lazy_convolutions_and_norms(lib, nn):
    log = []
    for kind, args in ("Conv", (6, 2, 2)), ("ConvTranspose", (6, 2, 2)), ("BatchNorm", (0.5,)), ("InstanceNorm", ()):
        for axes in 1, 2, 3:
            make, options = getattr(nn, f"Lazy{kind}{axes}d"), {"groups": 2} if "Conv" in kind else {}
            layer, loaded = make(*args, **options), make(*args, **options)
            x = lib.arange(8.0 * 3**axes).sin().view(2, 4, *[3] * axes)
            log += [repr(layer), list(layer.state_dict()), list(inspect.signature(make).parameters)]
            first = layer(x)
            log += [repr(layer), first.shape if "Conv" in kind else (first, layer.state_dict())]
            loaded.load_state_dict(filled(lib, layer).state_dict())
            # PyTorch's instance norm does not learn its size from a state dict.
            log.append((copy.deepcopy(layer) if lib is torch and kind == "InstanceNorm" else loaded)(x))
    lazy = nn.LazyConv2d(2, 1, groups=2)
    return log, outcome(lazy, lib.ones(3, 3)), outcome(lazy, lib.ones(3, 3, 3)), lazy(lib.ones(4, 3, 3)).shape


@scenario
def converting_to_sync_batch_norms(lib, nn):
    net = nn.Sequential(filled(lib, nn.BatchNorm1d(2, momentum=None)), nn.Sequential(nn.BatchNorm1d(2, affine=False)))
    net[1].eval()
    before = net.state_dict(keep_vars=True)
    is_same = nn.SyncBatchNorm.convert_sync_batchnorm(net) is net
    kept = [tensor is before[key] for key, tensor in net.state_dict(keep_vars=True).items()]
    output = net(lib.arange(6.0).view(3, 2).square())
    return is_same, kept, repr(net), [layer.training for layer in net.modules()], output, net.state_dict()


@scenario
def weight_and_spectral_norm(lib, nn):
    log, utils = [], nn.utils
    forms = [
        (utils.weight_norm, utils.remove_weight_norm, (0, 1, None)),
        (utils.spectral_norm, utils.remove_spectral_norm, (None, 0)),
        (utils.parametrizations.weight_norm, utils.parametrize.remove_parametrizations, (0, -2, None)),
        (utils.parametrizations.spectral_norm, utils.parametrize.remove_parametrizations, (None, -1)),
    ]
    for add, remove, dims in forms:
        for dim in dims:
            layer, x = filled(lib, add(nn.ConvTranspose1d(2, 3, 2), dim=dim)), wave(lib, 1, 2, 4)
            log += [repr(layer), report(layer, x), report(layer, x), report(layer.eval(), x)]
            (layer.train()(x).sum() + layer(x).sum()).backward()
            log += [repr(remove(layer.eval(), "weight")), report(layer, x), outcome(remove, layer, "weight")]
    renamed = utils.parametrizations.weight_norm(nn.Linear(2, 3))
    renamed.load_state_dict(utils.weight_norm(filled(lib, nn.Linear(2, 3))).state_dict())
    return log, renamed.weight


@scenario
def parametrizations(lib, nn):
    parametrize, calls = nn.utils.parametrize, []

    class Double(nn.Module):
        def forward(self, x):
            calls.append(1)
            return x * 2

        def right_inverse(self, x):
            return x / 2

    layer = filled(lib, nn.Linear(2, 2))
    weight = layer.weight
    parametrize.register_parametrization(layer, "weight", Double())
    parametrize.register_parametrization(layer, "bias", nn.Tanh())
    log = [layer.parametrizations.weight.original is weight, report(layer, wave(lib, 2))]
    parametrize.register_parametrization(layer, "weight", Double())
    layer.weight = lib.ones(2, 2)
    calls.clear()
    with parametrize.cached():
        log += [layer.weight is layer.weight, len(calls), weight.clone(), repr(layer)]
    log += [outcome(setattr, layer, "bias", lib.ones(2)), report(copy.deepcopy(layer), wave(lib, 2))]
    log += [outcome(parametrize.register_parametrization, layer, name, nn.Flatten(0)) for name in ("weight", "absent")]
    log += [parametrize.transfer_parametrizations_and_params(layer, nn.Linear(2, 2)).state_dict()]
    parametrize.remove_parametrizations(layer, "weight", leave_parametrized=False)
    log += [layer.weight is weight, parametrize.is_parametrized(layer), parametrize.is_parametrized(layer, "weight")]
    return log, type(parametrize.remove_parametrizations(layer, "bias")) is nn.Linear, layer.state_dict()


@scenario
def functional_call_and_vectors(lib, nn):
    call = importlib.import_module(f"{lib.__name__}.nn.utils.stateless").functional_call
    net = filled(lib, nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)))
    net[1].weight = net[0].weight
    x, weight = wave(lib, 2), wave(lib, 2, 2, phase=9).requires_grad_()
    log = [call(net, {"0.weight": weight}, x, tie_weights=tie) for tie in (True, False)]
    log[0].sum().backward()
    log += [outcome(call, net, {"0.weight": weight, "1.weight": weight + 1}, x), outcome(call, net, {}, x, strict=True)]
    log += [outcome(call, net, {"0.weight": lib.ones(3, 3)}, x), weight.grad, net[0].weight.grad, net(x)]
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(net.parameters()).flip(0), net.parameters())
    wrapped = pickle.loads(pickle.dumps(nn.DataParallel(net)))
    return log, wrapped(x), wrapped.state_dict(), repr(nn.utils.skip_init(nn.Linear, 2, 3))


@scenario
def fills_that_draw_nothing(lib, nn):
    init = nn.init
    shapes = [((4, 3, 3), 1), ((4, 3, 2, 3), 2), ((6, 1, 1, 2, 3), 3)]
    values = [init.dirac_(lib.ones(shape), groups) for shape, groups in shapes], init.eye_(lib.ones(2, 3))
    mistakes = [outcome(fill, lib.ones(3)) for fill in (init.eye_, init.dirac_, init.orthogonal_, init.kaiming_normal_)]
    return values, mistakes, init._calculate_fan_in_and_fan_out(lib.ones(2, 3, 5))


@pytest.mark.parametrize("function", SCENARIOS, ids=lambda function: function.__name__)
def test_both_libraries_report_the_same(function):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's about deprecation
        expected = plain(function(torch, torch.nn))
    assert unwrapped(plain(function(eagerly, eagerly.nn))) == expected


@pytest.mark.parametrize("name", ["Module", "Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict"])
def test_every_public_method_has_pytorchs_parameters(name):
    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]

    for method, theirs in inspect.getmembers(getattr(torch.nn, name), inspect.isfunction):
        # transformers, which other tests import, adds a method of its own to PyTorch's Module.
        if not method.startswith("_") and not theirs.__module__.startswith("transformers"):
            assert parameters(getattr(getattr(eagerly.nn, name), method)) == parameters(theirs), method


@pytest.mark.parametrize("name", [name for name in torch.nn.init.__all__ if name.endswith("_")])
def test_every_fill_has_pytorchs_parameters(name):
    ours, theirs = (inspect.signature(getattr(lib.nn.init, name)).parameters.values() for lib in (eagerly, torch))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]
