"""What is refused names its cause, and leaves the model as it was."""

import eagerly
from eagerly import nn, optim, zero
from sharding.harness import WIDTH, assert_close, linear, mlp, raises, rank, scenario, sgd, started


class Whitening(optim.SGD):
    def step(self, closure=None):
        return super().step(closure)


def with_factored_state(model):
    optimizer = sgd(model.parameters())
    optimizer.state[model[2].weight]["rows"] = eagerly.zeros(WIDTH)
    return {"optimizer": optimizer}


def with_a_longer_model_on_rank_1(model):
    model[4].bias = nn.Parameter(eagerly.zeros(WIDTH + rank()))
    return {}


def with_a_frozen_bias_on_rank_1(model):
    model[4].bias.requires_grad_(rank() == 0)
    return {}


def with_overlapping_parameters(model):
    model[2].bias = nn.Parameter(model[2].weight.data[1])
    return {}


def with_a_lazy_layer(model):
    model[4] = nn.LazyLinear(WIDTH)
    return {}


def with_a_meta_layer(model):
    model[4] = nn.Linear(WIDTH, WIDTH, device="meta")
    return {}


# Each gives the arguments to change, and what the error must say.
REFUSALS = {
    "lbfgs": (lambda m: {"optimizer": optim.LBFGS(m.parameters())}, ValueError, "LBFGS"),
    "own_step": (lambda m: {"optimizer": Whitening(m.parameters())}, ValueError, "Whitening.*is_elementwise"),
    "no_optimizer": (lambda m: {"optimizer": 3}, TypeError, "expected an optimizer, got int"),
    "twice": (lambda m: {"optimizer": [sgd(m.parameters())] * 2}, ValueError, "twice"),
    "foreign": (lambda m: {"optimizer": sgd(linear().parameters())}, ValueError, "not the model's"),
    "factored": (with_factored_state, ValueError, "'rows' for '2.weight'"),
    "no_model": (lambda m: {"model": m.parameters()}, TypeError, "nn.Module"),
    "stage": (lambda m: {"stage": 4}, ValueError, "stage must be"),
    "stage_true": (lambda m: {"stage": True}, ValueError, "stage must be"),
    "float16": (lambda m: {"compute_dtype": eagerly.float16}, ValueError, "compute_dtype"),
    "bucket": (lambda m: {"bucket_bytes": 0}, ValueError, "bucket_bytes"),
    "unit": (lambda m: {"units": [linear()]}, ValueError, "units must be"),
    "group": (lambda m: {"group": 5}, TypeError, "group"),
    "shapes": (with_a_longer_model_on_rank_1, RuntimeError, r"rank 0 has '4.bias'.*\(6,\).*rank 1 has.*\(7,\)"),
    "frozen": (with_a_frozen_bias_on_rank_1, RuntimeError, "rank 1 has '4.bias'.*not trained"),
    "stages": (lambda m: {"stage": 2 + rank()}, RuntimeError, "ranks 0 and 1 were given different options"),
    "overlapping": (with_overlapping_parameters, RuntimeError, "'2.weight' and '2.bias' share memory"),
    "lazy": (with_a_lazy_layer, RuntimeError, "'4.weight' has no shape"),
    "meta": (with_a_meta_layer, RuntimeError, "'4.weight' is on meta"),
}


@scenario(refusal=REFUSALS)
def shard_refuses(refusal):
    change, kind, pattern = refusal
    eagerly.manual_seed(rank())
    model = mlp()
    first = model[0].weight
    address, values, optimizer = first.data_ptr(), first.clone(), sgd([first])
    arguments = {"model": model, "optimizer": optimizer, "stage": 3} | change(model)
    with raises(kind, pattern):
        zero.shard(**arguments)
    assert first.data_ptr() == address and first.equal(values)
    assert "step" not in vars(optimizer) and not model[0]._forward_pre_hooks
    if rank() == 0:  # alone
        model[0](eagerly.ones(WIDTH)).sum().backward()
        assert model[0].bias.grad.tolist() == [1] * WIDTH


@scenario()
def a_parameter_is_sharded_only_once():
    model = started(2).model
    with raises(ValueError, "already sharded"):
        zero.shard(model, None, 2)
    for other in (model[0], nn.Sequential(model)):
        with raises(ValueError, "weight' already belongs"):
            zero.shard(other, None, 3)
    with raises(ValueError, "already sharded"):
        nn.parallel.DistributedDataParallel(model)


@scenario()
def the_helpers_check_their_arguments():
    for function in (zero.full_state_dict, zero.memory_report, zero.no_sync):
        with raises(ValueError, function.__name__, "unsharded Sequential"):
            function(mlp())
    with raises(ValueError, "modifier_rank must be a rank below 2"), zero.gathered(started(3).model, modifier_rank=2):
        pass
    with raises(TypeError, "expected a tensor"), zero.gathered([3]):
        pass


@scenario(stage=(0, 3))
def misuse_after_sharding(stage):
    run = started(stage)
    with raises(RuntimeError, "create_graph"):
        run.loss(0).backward(create_graph=True)
    handle = run.model[0].bias.register_post_accumulate_grad_hook(lambda _: run.optimizer.step())
    with raises(RuntimeError, "cannot step during backward"):
        run.loss(0).backward()
    handle.remove()
    saved = run.optimizer.state_dict() | {"state": {0: {"momentum_buffer": eagerly.zeros(5)}}}
    with raises(ValueError, "'momentum_buffer' for '0.weight'"):
        run.optimizer.load_state_dict(saved)
    reference = started(None)
    for each in (reference, run):
        each.train()
    run.optimizer.add_param_group({"params": linear().parameters()})
    run.optimizer.param_groups[1]["params"][0].sum().backward()
    with raises(ValueError, "not the sharded model's"):
        run.optimizer.step()
    assert_close(run.state(), reference.state())
