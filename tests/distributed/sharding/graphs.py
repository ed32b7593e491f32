"""Graphs that differ between steps or ranks, and the ways of running backward."""

from random import Random

import eagerly
from eagerly import distributed, nn
from eagerly.utils.checkpoint import checkpoint
from sharding.harness import (
    ALL_WORLDS,
    ROWS,
    STAGES,
    WIDTH,
    Net,
    Run,
    absent_names,
    adamw,
    agree,
    assert_close,
    error_of,
    linear,
    mlp,
    raises,
    random,
    rank,
    scenario,
    sgd,
    started,
)

BOTH = (False, True)


class Branches(Net):
    pass


def two_branches(choose):
    inner = Branches(choose, a=linear(), b=linear())
    return Net(lambda m, x, key: m.last(m.inner(m.first(x), key).tanh()), first=linear(), inner=inner, last=linear())


def agree_by_key(choose, key, stage, **options):
    def program(run):
        def loss(step):
            return run.loss_by_rank(step, lambda rows, each: run.model(rows, key(step, each)))

        return run.train(4, loss, run.gradients)

    agree(program, stage, lambda: two_branches(choose), adamw, bucket_bytes=200, **options)


def either(m, x, key):
    return (m.a if key else m.b)(x)


def in_either_order(m, x, key):
    return m.a(m.b(x)) if key == 0 else m.b(m.a(x))


def repeated(m, x, key):
    for _ in range(1 + key):
        x = m.a(x)
    return x


DIVERGENT = {"unused": either, "another_order": in_either_order, "another_depth": repeated}


@scenario(ALL_WORLDS, stage=STAGES, overlap=BOTH)
def unused_on_some_steps(stage, overlap):
    agree_by_key(either, lambda step, _: step % 2, stage, overlap=overlap)


@scenario((2, 3, 4), stage=STAGES, choose=DIVERGENT, overlap=BOTH)
def ranks_that_differ(stage, choose, overlap):
    agree_by_key(choose, lambda _, each: each, stage, units=[Branches], overlap=overlap)


@scenario((2, 3), choose=DIVERGENT)
def ranks_that_differ_outside_a_unit_raise(choose):
    run = started(3, lambda: two_branches(choose), group=distributed.new_group())
    with raises(RuntimeError, r"gather of 'inner\.a\.weight'", r"gather of '(inner\.b|last)\.weight'"):
        run.model(random(0, 2, WIDTH), rank())


@scenario(stage=STAGES)
def a_rank_that_skips_a_backward_raises(stage):
    run = started(stage, group=distributed.new_group())
    with raises(RuntimeError, "rank 0", "rank 1"):
        for step in range(2):
            loss = run.loss(step)
            if step or rank():
                loss.backward()
            run.optimizer.step()


@scenario(ALL_WORLDS, stage=STAGES)
def unused_everywhere(stage):
    def build():
        return Net(lambda m, x: m.used(x), used=linear(), unused=linear(), spare=nn.Parameter(eagerly.ones(3)))

    run = agree(Run.train, stage, build, adamw)
    assert run.model.unused.weight.grad is None and run.model.spare.grad is None
    assert run.state()["spare"].tolist() == [1, 1, 1]
    assert run.model.spare not in run.optimizer.state


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList(linear() for _ in range(4))

    def forward(self, x, chosen):
        return x + sum(self.experts[index](x).tanh() for index in chosen)


def mixture(depth=3):
    def forward(model, x, seed):
        x = model.first(x)
        for number, layer in enumerate(model.layers):
            x = layer(x, [index for index in range(3) if (seed + number) % 5 & (1 << index)])
        return x

    return Net(forward, first=linear(), layers=nn.ModuleList(Experts() for _ in range(depth)))


def route(run):
    def loss(step):
        return run.loss_by_rank(step, lambda rows, each: run.model(rows, 2 * step + 3 * each))

    return run.train(5, loss, run.gradients)


@scenario((2, 3, 4), stage=STAGES, overlap=BOTH)
def ranks_use_other_experts_or_none(stage, overlap):
    agree(route, stage, mixture, units=[Experts], overlap=overlap, bucket_bytes=200)


@scenario()
def changing_experts_are_released_in_backward():
    run = started(3, lambda: mixture(6), units=Experts)
    route(run)
    held = []
    run.model.first.bias.register_hook(
        lambda _: held.append(len(list(run.model.parameters())) - len(absent_names(run.model)))
    )
    route(run)
    assert len(held) == 5 and max(held) <= 2  # those of `first`


def two_backwards(run, step):
    run.loss(step).backward()
    run.loss(step + 10).backward()


def two_forwards(run, step):
    (run.loss(step) + run.loss(step + 10)).backward()


def two_forwards_and_two_backwards(run, step):
    for loss in [run.loss(step), run.loss(step + 10)]:
        loss.backward()


def a_retained_graph(run, step):
    loss = run.loss(step)
    loss.backward(retain_graph=True)
    (loss * 2).backward()


def no_sync_first(run, step):
    with run.no_sync():
        two_backwards(run, step)
    run.loss(step + 20).backward()


def no_sync_last(run, step):
    run.loss(step + 20).backward()
    with run.no_sync():
        run.loss(step).backward()


def no_sync_of_another_part(run, step):
    with run.no_sync():
        run.loss(step).backward()
    run.model[2:].requires_grad_(False)
    run.loss(step + 1).backward()
    run.model.requires_grad_(True)


def detached_gradients(run, step):
    run.loss(step).backward()
    for param in run.model.parameters():
        param.grad = param.grad.detach()
    run.loss(step + 10).backward()


def chosen_inputs(run, step):
    run.loss(step).backward(inputs=[run.model[0].weight, run.model[4].bias])


def a_failed_pass(run, step):
    def fail(_):
        raise KeyError("in backward")

    x = run.rows(random(step + 30, ROWS, WIDTH)).requires_grad_()
    (hidden := x * 1).register_hook(fail)
    with raises(KeyError):
        error_of(run.model(hidden)).backward()
    run.optimizer.zero_grad()
    run.loss(step).backward()


PASSES = [two_backwards, two_forwards, two_forwards_and_two_backwards, a_retained_graph, no_sync_first, no_sync_last]
PASSES += [no_sync_of_another_part, detached_gradients, chosen_inputs, a_failed_pass]


@scenario((2, 3), stage=STAGES, passes={each.__name__: each for each in PASSES}, overlap=BOTH)
def accumulation(stage, passes, overlap):
    def program(run):
        for step in range(3):
            run.optimizer.zero_grad()
            passes(run, step)
            run.optimizer.step()

    agree(program, stage, overlap=overlap, bucket_bytes=200)


@scenario(stage=(0, 1, 2))
def no_sync_sends_nothing(stage):
    run, own = started(stage), started(None)
    own.rows = run.rows
    before = distributed.group.WORLD.traffic
    with run.model.no_sync():
        run.loss(0).backward()
    assert distributed.group.WORLD.traffic == before
    own.loss(0).backward()
    assert_close(run.gradients(), own.gradients())


@scenario((2, 3), stage=STAGES, reentrant=BOTH, order={"distinct": (0, 1, 2), "shared": (0, 1, 0, 2, 0)}, overlap=BOTH)
def activation_checkpointing(stage, reentrant, order, overlap):
    def forward(model, x):
        x = model.first(x)
        for index in order:
            x = checkpoint(model.blocks[index], x, use_reentrant=reentrant)
        return model.blocks[1](x) if len(order) > 3 else x

    def build():
        model = Net(forward, first=linear(), blocks=nn.ModuleList(mlp(2) for _ in range(3)))
        model.blocks[2][0].requires_grad_(False)
        return model

    agree(lambda run: run.train(before_step=run.gradients), stage, build, overlap=overlap, bucket_bytes=400)


@scenario(stage=STAGES, overlap=BOTH)
def a_physics_informed_loss(stage, overlap):
    def program(run):
        def loss(step):
            x = run.rows(random(step, ROWS, WIDTH)).requires_grad_()
            (slope,) = eagerly.autograd.grad(run.model(x).sum(), x, create_graph=True)
            (bend,) = eagerly.autograd.grad(slope.sum(), x, create_graph=True)
            return error_of(slope + bend)

        run.train(loss=loss)

    agree(program, stage, overlap=overlap)


@scenario(stage=STAGES)
def autograd_grad_gives_the_gradient_of_one_rank(stage):
    run, own = started(stage), started(None)
    own.rows = run.rows
    found, expected = (eagerly.autograd.grad(each.loss(0), list(each.model.parameters())) for each in (run, own))
    assert_close(found, expected)
    assert set(run.gradients().values()) == {None}


@scenario(stage=STAGES)
def gradient_hooks_see_the_gradient_of_one_rank(stage):
    def seen_by_hooks(run):
        seen = {}
        for name, param in run.model.named_parameters():
            param.register_post_accumulate_grad_hook(lambda p, name=name: seen.update({name: p.grad.clone()}))
        run.loss(0).backward()
        return seen

    run, own = started(stage, bucket_bytes=1), started(None)
    own.rows = run.rows
    assert_close(seen_by_hooks(run), seen_by_hooks(own))


@scenario((2, 3), stages={f"{g}_and_{d}": (g, d) for g, d in [(0, 0), (1, 2), (3, 3), (3, 0), (2, 3)]}, overlap=BOTH)
def a_gan(stages, overlap):
    def play(generator, critic):
        for step in range(4):
            fake = generator.model(generator.rows(random(step, ROWS, WIDTH)))
            critic.optimizer.zero_grad()
            (critic.loss(step + 10) - error_of(critic.model(fake.detach()))).backward()
            critic.optimizer.step()
            generator.optimizer.zero_grad()
            critic.model.requires_grad_(step % 2 == 0)
            error_of(critic.model(fake)).backward()
            critic.model.requires_grad_(True)
            generator.optimizer.step()
        return generator.state(), critic.state()

    sharded = [started(stage, overlap=overlap, bucket_bytes=200) for stage in stages]
    assert_close(play(*sharded), play(started(None), started(None)))


@scenario()
def two_models_of_one_shape_are_not_confused():
    group = distributed.new_group()
    runs = [started(3, group=group), started(3, group=group)]
    with raises(RuntimeError, "of model 2"):
        runs[rank()].loss(0)


def random_program(run, seed):
    """Passes whose ranks choose their own experts, mixed with all that a loop may do between them."""
    choices, params, seen = Random(seed), list(run.model.parameters()), []

    def backward():
        key, is_checkpointed, reentrant = choices.randrange(99), choices.random() < 0.4, choices.random() < 0.5

        def forward(rows, each):
            arguments = rows.clone().requires_grad_(), key + each
            return (
                checkpoint(run.model, *arguments, use_reentrant=reentrant) if is_checkpointed else run.model(*arguments)
            )

        run.loss_by_rank(key, forward).backward()

    def accumulate():
        with run.no_sync():
            backward()
        backward()

    def evaluate():
        with eagerly.inference_mode():
            seen.append(run.model(eagerly.ones(1, WIDTH), 7))

    actions = [backward, backward, accumulate, evaluate, run.optimizer.step, run.optimizer.step]
    actions += [
        lambda: run.model.zero_grad(choices.random() < 0.7),
        lambda: choices.choice(params).requires_grad_(choices.random() < 0.4),
        lambda: choices.choice(params).data.mul_(0.9),
        lambda: seen.append(nn.utils.clip_grad_norm_(params, 1.0)),
        lambda: seen.append(run.gradients()),
    ]
    for _ in range(25):
        choices.choice(actions)()
    return seen, run.gradients()


@scenario((2, 3), stage=STAGES, seed=range(4))
def a_random_program(stage, seed):
    options = {"units": Experts, "overlap": seed % 2 == 0, "bucket_bytes": 200 * (1 + seed % 3)}
    agree(
        lambda run: random_program(run, seed), stage, lambda: mixture(2), lambda params: sgd(params, lr=0.01), **options
    )
