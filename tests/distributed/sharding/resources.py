"""Memory and traffic."""

import gc

import eagerly
from eagerly import distributed, nn, zero
from sharding.harness import (
    STAGES,
    Net,
    absent_names,
    adamw,
    assert_close,
    error_of,
    mlp,
    random,
    rank,
    scenario,
    started,
    world,
)

WIDE, DEPTH = 128, 8
LAYER = WIDE * WIDE + WIDE
COUNT = DEPTH * LAYER


def wide_run(stage, **options):
    run = started(stage, lambda: mlp(DEPTH, WIDE), adamw, bucket_bytes=8 * LAYER, **options)
    run.loss = lambda step: error_of(run.model(random(step, 1, WIDE).requires_grad_()))
    return run


def allocated():
    return eagerly._C.memory_stats("cpu")[0]


def peak_allocated():
    return eagerly._C.memory_stats("cpu")[1]


def settled_allocation():
    gc.collect()
    return allocated()


@scenario((2, 4), stage=STAGES, overlap=(False, True))
def model_state_and_traffic(stage, overlap):
    before = settled_allocation()
    run = wide_run(stage, overlap=overlap)
    run.train(2)
    traffic = distributed.group.WORLD.traffic
    run.train(1)
    assert 1 <= (distributed.group.WORLD.traffic - traffic) / ((3 if stage == 3 else 2) * COUNT) < 1.02
    whole, sharded = [(16, 0), (8, 8), (4, 12), (0, 16)][stage]
    expected = whole * COUNT + sharded * COUNT / world()
    report = zero.memory_report(run.model)
    assert 1 <= report.total / expected < 1.02
    assert 1 <= (allocated() - before) / expected < 1.1
    assert report.rank == rank() and report.gathered == 0
    assert report.peak_gathered <= ((2 if overlap else 1) * 4.1 * LAYER if stage == 3 else 0)


@scenario(stage=(2, 3), overlap=(False, True))
def whole_gradients_are_freed_during_backward(stage, overlap):
    run = wide_run(stage, overlap=overlap)
    whole = []

    def count(_):
        return whole.append(sum(type(p.grad) is eagerly.Tensor for p in run.model.parameters()))

    run.model[0].weight.register_hook(count)
    run.train(2)
    assert len(whole) == 2 and max(whole) <= 8  # of 16: the bucket being filled, and one on its way


@scenario()
def frozen_parameters_are_released_in_backward():
    def build():
        model = mlp(4)
        model[2:].requires_grad_(False)
        return model

    run, seen = started(3, build), []
    run.model[0].weight.register_post_accumulate_grad_hook(lambda _: seen.append(absent_names(run.model[2:])))
    run.train(2)
    assert [len(names) for names in seen] == [6, 6]
    assert len(absent_names(run.model)) == 8


@scenario()
def a_frozen_block_with_adapters_is_gathered_once_in_backward():
    class Adapted(nn.Module):
        def __init__(self):
            super().__init__()
            self.frozen = nn.ModuleList(nn.Linear(WIDE, WIDE) for _ in range(4)).requires_grad_(False)
            self.gains = nn.ParameterList(eagerly.ones(WIDE) for _ in range(4))

        def forward(self, x):
            for layer, gain in zip(self.frozen, self.gains, strict=True):
                x = layer(x * gain)
            return x

    run = started(3, lambda: nn.Sequential(Adapted(), Adapted()), units=Adapted)
    traffic = distributed.group.WORLD.traffic
    run.model(eagerly.ones(1, WIDE)).sum().backward()
    assert distributed.group.WORLD.traffic - traffic < 2.05 * COUNT


@scenario(
    stage=STAGES, options={"plain": {}, "overlapped": {"overlap": True}, "masters": {"compute_dtype": eagerly.bfloat16}}
)
def nothing_leaks(stage, options):
    def train(run):
        run.train(2, before_step=lambda: (nn.utils.clip_grad_norm_(run.model.parameters(), 1.0), run.gradients()))

    gc.collect()
    gc.disable()
    try:
        at_first = eagerly._C.live_objects()
        train(run := started(stage, optimizer=adamw, **options))
        in_training = eagerly._C.live_objects()
        train(run)
        assert eagerly._C.live_objects() == in_training
    finally:
        gc.enable()
    del run
    gc.collect()
    assert eagerly._C.live_objects() == at_first


def cloned_layers():
    layer = nn.TransformerEncoderLayer(32, 2, 64)
    encoder = nn.TransformerEncoder(layer, 16, enable_nested_tensor=False)
    model = Net(None, embedding=nn.Embedding(9, 32, padding_idx=0), encoder=encoder, head=nn.Linear(32, 9))
    model.head.weight = model.embedding.weight
    return model.apply(lambda each: nn.init.normal_(each.weight) if type(each) is nn.Linear else None)


@scenario((1, 4), build={"mlp": lambda: mlp(16, WIDE), "cloned_layers": cloned_layers})
def init_never_holds_the_whole_model(build):
    eagerly.manual_seed(0)
    expected = build().state_dict()
    size = sum(value.nbytes for value in expected.values())
    before = settled_allocation()
    eagerly._C.reset_peak_memory("cpu")
    eagerly.manual_seed(0)
    with zero.Init():
        model = build()
    assert len(absent_names(model)) == len(list(model.parameters()))
    zero.shard(model, adamw(model.parameters()), 3)
    assert peak_allocated() - before < size / world() + size / 4
    assert_close(zero.full_state_dict(model), expected, tolerance=0)
    assert not absent_names(build())


@scenario((3,), stage=STAGES)
def a_model_from_init_trains_at_any_stage(stage):
    def build():
        with zero.Init():
            return mlp()

    reference, run = started(None), started(stage, build)
    for each in (reference, run):
        each.train()
    assert_close(run.state(), reference.state())
