"""What works on an optimizer or on gradients goes on working."""

import copy
import math

import eagerly
from eagerly import distributed, nn, optim, zero
from eagerly.optim import lr_scheduler
from sharding.harness import (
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
    of_model,
    raises,
    random,
    rank,
    scenario,
    sgd,
    started,
    world,
)


class SignDescent(optim.Optimizer):
    is_elementwise = True

    def __init__(self, params):
        super().__init__(params, {"lr": 0.01})

    def step(self, closure=None):
        for group in self.param_groups:
            for param in group["params"]:
                if param.grad is not None:
                    state = self.state[param]
                    state["sum"] = state.get("sum", 0) + param.grad
                    param.data.sub_(state["sum"].sign(), alpha=group["lr"])


ELEMENTWISE = {
    name: getattr(optim, name)
    for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "AdamW", "NAdam", "RAdam", "RMSprop", "SGD")
} | {
    "amsgrad": lambda params: optim.Adam(params, amsgrad=True, maximize=True, weight_decay=0.1),
    "centered": lambda params: optim.RMSprop(params, centered=True, momentum=0.5),
    "nesterov": lambda params: optim.SGD(params, 0.1, momentum=0.9, nesterov=True),
    "accumulator": lambda params: optim.Adagrad(params, initial_accumulator_value=0.5, lr_decay=0.1),
    "own": SignDescent,
}


@scenario((3,), stage=(0, 1, 3), optimizer=ELEMENTWISE)
def every_elementwise_optimizer(stage, optimizer):
    def build():
        return Net(lambda m, x: m.body(x) * m.scalar, body=mlp(2), scalar=nn.Parameter(eagerly.tensor(0.7)))

    def program(run):
        run.train(4)
        saved = run.optimizer.state_dict()
        run.train(1, first=4)
        run.optimizer.load_state_dict(saved)
        run.train(2, first=5)
        return saved, run.optimizer.state_dict()

    agree(program, stage, build, optimizer)


@scenario(stage=STAGES)
def groups_and_schedulers_made_before_or_after(stage):
    @of_model
    def optimizer(model):
        groups = [{"params": [model[0].weight, model[2].bias]}, {"params": [model[0].bias], "lr": 0.05}]
        made = adamw(groups)
        made.early = lr_scheduler.StepLR(made, 2, 0.5)
        return made

    def program(run):
        late = lr_scheduler.ExponentialLR(run.optimizer, 0.9)
        for step in range(4):
            run.train(1, first=step)
            run.optimizer.early.step()
            late.step()
        assert run.optimizer.param_groups[1]["params"][0] is run.model[0].bias
        run.model.zero_grad()
        run.optimizer.add_param_group({"params": run.model[4].parameters(), "weight_decay": 0})
        run.train(first=4)
        return [group["lr"] for group in run.optimizer.param_groups]

    agree(program, stage, optimizer=optimizer)


@scenario(stage=STAGES)
def several_optimizers(stage):
    def program(run):
        for step in range(3):
            run.model.zero_grad()
            run.loss(step).backward()
            # Its graph must survive the other optimizer's step, though they share a bucket.
            later = error_of(run.model[2:](run.rows(random(step, ROWS, WIDTH))))
            run.optimizer[0].step()
            later.backward()
            run.optimizer[1].step()

    agree(program, stage, optimizer=of_model(lambda model: [adamw(model[0].parameters()), sgd(model[2:].parameters())]))


@scenario(stage=STAGES)
def a_step_invalidates_the_graph_before_it(stage):
    run = started(stage)
    loss = run.loss(0)
    run.train(1)
    with raises(RuntimeError, "in-?place"):
        loss.backward()


@scenario(stage=STAGES)
def closures_and_step_hooks(stage):
    def program(run):
        seen = []

        def params(optimizer):
            return optimizer.param_groups[0]["params"]

        run.optimizer.register_step_pre_hook(lambda optimizer, *_: seen.append(params(optimizer)[0].clone()))
        run.optimizer.register_step_post_hook(
            lambda optimizer, *_: seen.append(params(optimizer)[0].data.clamp_(-0.3, 0.3) * 1)
        )
        for step in range(3):
            losses = []

            def closure(step=step, losses=losses):
                run.optimizer.zero_grad()
                losses.append(run.loss(step))
                losses[-1].backward()
                return losses[-1]

            assert run.optimizer.step(closure) is losses[0] and len(losses) == 1
        return seen

    agree(program, stage)


@scenario(stage=STAGES)
def state_hooks_see_whole_tensors(stage):
    def program(run):
        seen = []

        def note(_, saved):
            return seen.append(saved["state"][0]["exp_avg"].clone())

        run.optimizer.register_state_dict_post_hook(note)
        run.optimizer.register_load_state_dict_pre_hook(note)
        run.train(1)
        run.optimizer.load_state_dict(run.optimizer.state_dict())
        return seen

    agree(program, stage, optimizer=adamw)


@scenario((2, 3), stage=STAGES)
def sharding_in_the_middle_of_training(stage):
    reference, run = started(None, optimizer=adamw), started(None, optimizer=adamw)
    for each in (reference, run):
        each.train()
    run = Run(*zero.shard(run.model, run.optimizer, stage), stage)
    for each in (reference, run):
        each.optimizer.step()  # with the gradients from before
        each.train(first=3)
    assert_close(run.state(), reference.state())


@scenario(stage=STAGES)
def a_copy_of_model_and_optimizer_trains_alone(stage):
    def program(run):
        run.train()
        alone = Run(*copy.deepcopy((run.model, run.optimizer)), None)
        if rank() == 0:
            alone.train(first=3)
        return alone.state()

    agree(program, stage, optimizer=adamw)


@scenario((1, 3), stage=STAGES, order=(2, 1, 0, 0.5, 3, -1, math.inf, -math.inf))
def clipping_by_norm(stage, order):
    def program(run):
        def clip():
            return nn.utils.clip_grad_norm_(run.model.parameters(), 1e-6 if order < 0 else 0.05, order).log()

        return run.train(2, before_step=clip)

    # The smallest gradient, which a negative order measures, has few right digits in float32.
    agree(program, stage, lambda: Net(lambda m, x: m.body(x.double()), body=mlp().double()), bucket_bytes=400)


@scenario((3,), stage=STAGES)
def clipping_by_value(stage):
    agree(lambda run: run.train(before_step=lambda: nn.utils.clip_grad_value_(run.model.parameters(), 0.01)), stage)


@scenario(stage=(1, 2, 3))
def clipping_scaling_and_zeroing_gather_nothing(stage):
    run = started(stage, lambda: mlp(width=64))
    scaler = eagerly.amp.GradScaler("cpu")
    scaler.scale(run.model(eagerly.ones(2, 64)).sum()).backward()
    before = distributed.group.WORLD.traffic
    scaler.unscale_(run.optimizer)
    nn.utils.clip_grad_norm_(run.model.parameters(), 0.1)
    nn.utils.clip_grad_value_(run.model.parameters(), 0.1)
    run.model.zero_grad(set_to_none=False)
    assert distributed.group.WORLD.traffic - before == 2 * 6 * world()  # twice, a norm of each piece


@scenario((2, 3), stage=STAGES, fault=(math.inf, math.nan))
def an_overflow_on_one_rank_skips_the_step_on_all(stage, fault):
    def program(run):
        scaler, scales = eagerly.amp.GradScaler("cpu", init_scale=1024.0, growth_interval=2), []
        for step in range(5):
            run.optimizer.zero_grad()
            loss = run.loss(step)
            poison = eagerly.zeros(WIDTH)
            poison[0] = fault if step == 1 and 1 in run.ranks else 0  # in the piece of one rank
            handle = run.model[0].bias.register_hook(poison.add)
            scaler.scale(loss).backward()
            handle.remove()
            scaler.step(run.optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales[1] == 512
        return scales

    agree(program, stage, optimizer=adamw)


@scenario(stage=STAGES, owner=("model", "optimizer"), set_to_none=(True, False))
def zero_grad(stage, owner, set_to_none):
    def program(run):
        seen = []
        for step in range(3):
            error_of(run.model[2 * (step % 2) :](run.rows(random(step, ROWS, WIDTH)))).backward()
            run.optimizer.step()
            getattr(run, owner).zero_grad(set_to_none)
            seen.append(run.gradients())
        return seen

    agree(program, stage, optimizer=adamw)


def train_with_masters(steps, clip):
    """Mixed precision by hand: the mean of two ranks' bfloat16 gradients updates float32 weights."""
    masters, narrow = started(None, optimizer=adamw), started(None).model.bfloat16()
    pairs = list(zip(masters.model.parameters(), narrow.parameters(), strict=True))
    for step in range(steps):
        losses = [error_of(narrow(rows.bfloat16())) for rows in random(step, ROWS, WIDTH).chunk(2)]
        first, second = (eagerly.autograd.grad(loss, list(narrow.parameters())) for loss in losses)
        for (master, _), a, b in zip(pairs, first, second, strict=True):
            master.grad = ((a + b) / 2).clamp(-clip, clip).float()
        masters.optimizer.step()
        for master, param in pairs:
            param.data.copy_(master)
    return masters


@scenario(stage=STAGES, offload_optimizer=(False, True))
def bfloat16_with_float32_masters(stage, offload_optimizer):
    run = started(stage, optimizer=adamw, compute_dtype=eagerly.bfloat16, offload_optimizer=offload_optimizer)
    run.train(10, before_step=lambda: nn.utils.clip_grad_value_(run.model.parameters(), 0.0625))
    masters = train_with_masters(10, 0.0625)
    assert_close(run.state(), masters.state())
    assert_close(run.optimizer.state_dict(), masters.optimizer.state_dict())
    assert_close(run.model.state_dict(), masters.model.bfloat16().state_dict(), tolerance=0)


@scenario(stage=STAGES)
def masters_follow_loads_and_writes(stage):
    run = started(stage, compute_dtype=eagerly.bfloat16)
    run.train(1)
    run.optimizer.param_groups[0]["lr"] = 0
    loaded = {key: random(5, *value.shape) for key, value in run.state().items()}
    run.model.load_state_dict(loaded)
    run.train(1)
    assert_close(run.state(), loaded, tolerance=0)
    with raises(RuntimeError, "Missing"):
        run.model.load_state_dict({"0.bias": eagerly.ones(WIDTH)})
    run.model[2].weight.data[1] = 0.25
    loaded["2.weight"][1] = 0.25
    run.model[4].load_state_dict({"bias": loaded["4.bias"].bfloat16()}, strict=False)
    loaded["4.bias"] = loaded["4.bias"].bfloat16().float()
    run.train(1)
    assert_close(run.state(), loaded, tolerance=0)


@scenario(stage=(0, 3))
def bfloat16_leaves_frozen_parameters_without_masters(stage):
    def build():
        model = mlp(2, 64)
        model[0].requires_grad_(False)
        return model

    run = started(stage, build, optim.SGD, compute_dtype=eagerly.bfloat16)
    run.train(1, lambda _: run.model(eagerly.ones(2, 64)).sum())
    run.optimizer.load_state_dict(run.optimizer.state_dict())
    assert zero.memory_report(run.model).optimizer == 4 * 64 * 65 // (world() if stage else 1)


@scenario(stage=(1, 3))
def bfloat16_leaves_buffers_as_they_are(stage):
    def build():
        return nn.Sequential(linear(), nn.BatchNorm1d(WIDTH), linear())

    run, narrow = started(stage, build, compute_dtype=eagerly.bfloat16), started(None, build).model
    for param in narrow.parameters():
        param.data = param.data.bfloat16()
    x = random(0, ROWS, WIDTH)
    assert_close(run.model(x), narrow(x.bfloat16()), tolerance=0)
    assert_close(list(run.model.buffers()), list(narrow.buffers()), tolerance=0)
    assert run.model[1].running_mean.dtype == eagerly.float32
    run.train(1)
