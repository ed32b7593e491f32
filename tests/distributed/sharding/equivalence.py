"""Every stage trains as one process does, whatever the model is made of."""

import collections
import dataclasses
import runpy
from functools import cache
from pathlib import Path

import eagerly
from eagerly import nn, optim, zero
from eagerly.nn import functional
from sharding.harness import (
    ALL_WORLDS,
    ROWS,
    STAGES,
    WIDTH,
    Net,
    Run,
    adamw,
    agree,
    assert_close,
    error_of,
    linear,
    mlp,
    random,
    rank,
    scenario,
    started,
)

MODES = {"plain": {}, "overlapped": {"overlap": True}, "tiny_buckets": {"overlap": True, "bucket_bytes": 1}}


def ten_steps(run):
    run.train(10)


@scenario(ALL_WORLDS, stage=STAGES, options=MODES)
def an_mlp(stage, options):
    agree(ten_steps, stage, optimizer=adamw, **options)


def transformer():
    def forward(model, tokens):
        return model.head(model.blocks(model.embedding(tokens) + model.positions))

    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True, norm_first=True)
    blocks = nn.TransformerEncoder(block, 2, nn.LayerNorm(8), enable_nested_tensor=False)
    positions = nn.Parameter(eagerly.randn(4, 8))
    model = Net(forward, embedding=nn.Embedding(11, 8), positions=positions, blocks=blocks, head=nn.Linear(8, 11))
    model.head.weight = model.embedding.weight
    return model


def predict_tokens(run):
    def loss(step):
        tokens = run.rows(random(step, ROWS, 5).mul(100).abs().long() % 11)
        return functional.cross_entropy(run.model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())

    run.train(10, loss)


@scenario(ALL_WORLDS, stage=STAGES)
def a_transformer_with_tied_weights(stage):
    run = agree(predict_tokens, stage, lambda: transformer().double(), adamw, bucket_bytes=2000)
    state = run.state()
    assert run.model.head.weight is run.model.embedding.weight
    assert state["head.weight"].equal(state["embedding.weight"])
    transformer().load_state_dict(state, strict=True)


@scenario((3,), overlap=(False, True))
def a_float32_transformer_gathered_by_block(overlap):
    def slow(params):
        return optim.SGD(params, lr=0.01, momentum=0.5)

    agree(predict_tokens, 3, transformer, slow, units=nn.TransformerEncoderLayer, overlap=overlap)


@scenario(ALL_WORLDS, stage=STAGES)
def frozen_tiny_scalar_and_empty_parameters(stage):
    def forward(model, x):
        x = model.last(model.frozen(model.first(x))) * model.scalar + model.single + model.empty.sum()
        return x[:, model.order] + model.only_empty.weight.sum()

    def build():
        model = Net(forward, first=linear(), frozen=linear().requires_grad_(False), last=linear())
        model.last.bias.requires_grad_(False)
        model.scalar, model.single = nn.Parameter(eagerly.tensor(0.7)), nn.Parameter(eagerly.ones(1))
        model.empty = nn.Parameter(eagerly.empty(0, 3))
        model.order = nn.Parameter(eagerly.randperm(WIDTH), requires_grad=False)
        model.only_empty = Net(None, weight=nn.Parameter(eagerly.empty(0)))
        return model

    def program(run):
        norms = run.train(10, before_step=lambda: nn.utils.clip_grad_norm_(run.model.parameters(), 1.0))
        return norms, run.gradients(), run.optimizer.state_dict()

    agree(program, stage, build, adamw)


@scenario(stage=STAGES)
def parameters_thawed_and_frozen_later(stage):
    def build():
        model = mlp()
        model[0].requires_grad_(False)
        model[2].bias.requires_grad_(False)
        return model

    def program(run):
        run.train()
        run.model.requires_grad_(True)
        run.train(first=3)
        run.model[4].requires_grad_(False)
        run.train(first=6)
        return run.gradients()

    agree(program, stage, build, adamw)


@scenario(stage=STAGES)
def parameters_of_several_dtypes_and_layouts(stage):
    def build():
        def forward(m, x):
            return m.wide(m.narrow(x).double()) @ m.turned.double()

        return Net(forward, narrow=linear(), wide=linear().double(), turned=nn.Parameter(eagerly.randn(4, WIDTH).t()))

    agree(Run.train, stage, build, adamw)


@scenario(ALL_WORLDS, stage=STAGES, overlap=(False, True))
def weights_used_outside_their_modules(stage, overlap):
    def build():
        return Net(lambda m, x: functional.linear(m.a(x), m.b.weight.t(), m.c.bias), a=linear(), b=linear(), c=linear())

    def program(run):
        run.train(10, lambda step: run.loss(step) + sum(p.square().sum() for p in run.model.parameters()) / 100)

    agree(program, stage, build, overlap=overlap)


@dataclasses.dataclass
class Record:
    value: object


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


Pair = collections.namedtuple("Pair", "value other")
CONTAINERS = {
    "list": (lambda y: [y], lambda box: box[0]),
    "tuple": (lambda y: (None, y), lambda box: box[1]),
    "dict": (lambda y: {"y": y}, lambda box: box["y"]),
    "list_subclass": (lambda y: type("Items", (list,), {})([y]), lambda box: box[0]),
    "tuple_subclass": (lambda y: type("Items", (tuple,), {})([y]), lambda box: box[0]),
    "dict_subclass": (lambda y: collections.defaultdict(list, y=y), lambda box: box["y"]),
    "namedtuple": (lambda y: Pair(y, 1), lambda box: box.value),
    "dataclass": (Record, lambda box: box.value),
    "slots": (Slotted, lambda box: box.value),
    "closure": (lambda y: lambda: y, lambda box: box()),
}


@scenario(stage=STAGES, container=CONTAINERS)
def outputs_in_containers(stage, container):
    pack, unpack = container
    made = []

    class Packing(nn.Linear):
        def forward(self, x):
            made.append(pack(super().forward(x)))
            return made[-1]

    def build():
        return Net(lambda m, x: m.b(unpack(m.a(x)).tanh()), a=Packing(WIDTH, WIDTH), b=Packing(WIDTH, WIDTH))

    def program(run):
        def loss(step):
            box = run.model(run.rows(random(step, ROWS, WIDTH)))
            assert box is made[-1]
            return error_of(unpack(box))

        run.train(2, loss)

    agree(program, stage, build)


@scenario(stage=STAGES)
def the_model_starts_from_the_values_of_rank_0(stage):
    def build(seed):
        eagerly.manual_seed(seed)
        model = mlp()
        model.register_buffer("table", eagerly.randn(3))
        model.register_buffer("expanded", eagerly.randn(1).expand(4))
        return model

    model, _ = zero.shard(build(rank()), None, stage)
    assert_close(zero.full_state_dict(model), build(0).state_dict(), tolerance=0)


@scenario(stage=STAGES)
def batch_norm_keeps_the_statistics_of_its_own_rank(stage):
    def build():
        return nn.Sequential(nn.Linear(WIDTH, WIDTH, bias=False), nn.BatchNorm1d(WIDTH), nn.Tanh(), linear())

    def program(run):
        def forward(rows, each):
            run.model[1].momentum = 0.1 if each == rank() else 0.0
            return run.model(rows)

        run.train(loss=lambda step: run.loss_by_rank(step, forward))
        run.model[1].num_batches_tracked.zero_()

    agree(program, stage, build)


@scenario(stage=STAGES)
def recurrent_and_convolutional_layers(stage):
    def forward(model, x):
        x = model.conv(x.view(-1, 1, 2, 3)).flatten(2)
        return model.lstm(x)[0]

    def build():
        return Net(forward, conv=nn.Conv2d(1, 3, 3, padding=1), lstm=nn.LSTM(WIDTH, 4, 2, batch_first=True))

    agree(Run.train, stage, build)


@scenario(stage=STAGES, overlap=(False, True))
def evaluation_between_steps(stage, overlap):
    def program(run):
        outputs = []
        for step, mode in enumerate([eagerly.inference_mode, eagerly.no_grad] * 2):
            with mode():
                outputs += [run.model(random(9, 2, WIDTH)) for _ in range(2)]
            run.train(1, first=step)
        return outputs

    agree(program, stage, overlap=overlap)


@scenario(stage=STAGES)
def autocast(stage):
    def program(run):
        def forward(rows, _):
            with eagerly.autocast("cpu", eagerly.bfloat16):
                output = run.model(rows)
            assert output.dtype == eagerly.bfloat16
            return output

        run.train(loss=lambda step: run.loss_by_rank(step, forward))

    agree(program, stage)


@cache
def numpy_device():
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / "numpy_backend.py"))
    return eagerly.device("numpy", 0)


@scenario((1, 3), stage=(2, 3), offload_optimizer=(False, True))
def a_custom_device(stage, offload_optimizer):
    def program(run):
        device = run.model[0].weight.device

        def loss(step):
            return error_of(run.model(run.rows(random(step, ROWS, WIDTH)).to(device)))

        return run.train(10, loss, lambda: nn.utils.clip_grad_norm_(run.model.parameters(), 0.2))

    reference = started(None, optimizer=adamw)
    run = started(stage, lambda: mlp().to(numpy_device()), adamw, offload_optimizer=offload_optimizer)
    assert_close(program(run), program(reference))
    assert_close(run.state(), reference.state())
    places = {state["exp_avg"].device.type for state in run.optimizer.state.values()}
    assert places == {"cpu" if offload_optimizer else "numpy"}
    assert {param.device.type for param in run.model.parameters()} == {"numpy"}


@scenario((3,), stage=STAGES)
def a_group_of_some_ranks(stage):
    group = eagerly.distributed.new_group([1, 2])
    if rank() == 0:
        return
    reference, run = started(None), started(stage, group=group)
    run.rows = lambda batch: batch.chunk(2)[group.rank()]
    for each in (reference, run):
        each.train()
    with zero.gathered(run.model, modifier_rank=0):
        assert_close(run.model.state_dict(), reference.state())


def renormed_embedding():
    def forward(model, x):
        # Every rank looks up every row, and so writes the same.
        return functional.linear(model.first(x @ model.table(eagerly.arange(WIDTH))), model.table.weight)

    return Net(forward, table=nn.Embedding(WIDTH, WIDTH, max_norm=1.0), first=linear())


REWRITTEN = {
    "weight_norm": lambda: nn.Sequential(linear(), nn.utils.parametrizations.weight_norm(linear())),
    "spectral_norm": lambda: nn.Sequential(linear(), nn.utils.parametrizations.spectral_norm(linear())),
    "max_norm": renormed_embedding,
    "shared_layer": lambda: nn.Sequential(layer := linear(), nn.Tanh(), linear(), layer),
}


@scenario(stage=(2, 3), build=REWRITTEN, overlap=(False, True))
def layers_that_derive_rewrite_or_share_their_weights(stage, build, overlap):
    agree(Run.train, stage, build, overlap=overlap)


@scenario(stage=STAGES, build={"no_parameters": nn.Tanh, "frozen": lambda: mlp().requires_grad_(False)})
def a_model_with_nothing_to_train(stage, build):
    def program(run):
        run.model.to("cpu").float()
        error_of(run.model(x := random(0, 2, WIDTH).requires_grad_())).backward()
        return x.grad

    agree(program, stage, build, lambda _: None)
