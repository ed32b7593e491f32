"""Reading and writing the parameters and gradients of a sharded model."""

import copy
import io
import pickle

import eagerly
from eagerly import distributed, nn, zero
from eagerly.optim import swa_utils
from sharding.harness import (
    STAGES,
    WIDTH,
    Run,
    absent_names,
    agree,
    assert_close,
    mlp,
    raises,
    random,
    rank,
    scenario,
    started,
)


def scale_in_place(params):
    for param in params:
        param.grad.mul_(0.5)
        param.grad[0] += 1


def write_through_data(params):
    for param in params:
        param.grad.data.add_(param.data, alpha=0.1)


def replace(params):
    for param in params:
        param.grad = param.grad.sign()


def replace_data(params):
    for param in params:
        param.grad.data = param.grad * 3


def drop(params):
    params[0].grad = None


def exchange(params):
    params[0].grad, params[2].grad = params[2].grad, params[0].grad.t()


def scale_all_at_once(params):
    eagerly._foreach_mul_([param.grad for param in params], 2)


def write_through_numpy(params):
    params[2].grad.numpy()[...] *= 2


EDITS = [
    scale_in_place,
    write_through_data,
    replace,
    replace_data,
    drop,
    exchange,
    scale_all_at_once,
    write_through_numpy,
]


@scenario((3,), stage=STAGES, edit={each.__name__: each for each in EDITS})
def editing_gradients(stage, edit):
    def program(run):
        params = list(run.model.parameters())

        def before_step():
            edit(params)
            norm = nn.utils.clip_grad_norm_(params, 1.0)
            edit(params)
            run.loss(9).backward()
            edit(params)
            return norm

        return run.train(2, before_step=before_step), run.gradients()

    agree(program, stage, mlp, lambda params: eagerly.optim.SGD(params, 0.01), bucket_bytes=400)


def clamp(model):
    for param in model.parameters():
        param.data.clamp_(-0.2, 0.2)


def initialise(model):
    eagerly.manual_seed(1)
    nn.init.orthogonal_(model[2].weight)


def assign(model):
    model[2].weight.data = model[2].weight.data * 0.5


def swap(model):
    model[0].weight.data, model[2].weight.data = model[2].weight.data, model[0].weight.data


def transpose(model):
    model[0].weight.data = model[0].weight.data.t()


def load(model):
    model.load_state_dict({key: value.flip(0) for key, value in model.state_dict().items()})


def load_by_assigning(model):
    model.load_state_dict({key: value.flip(0) for key, value in model.state_dict().items()}, assign=True)


def through_one_vector(model):
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(model.parameters()).detach() * 0.9, model.parameters())


def within_gathered(model):
    with zero.gathered([model[2].weight, model[0].weight]):
        model[2].weight.data.mul_(0.5)


WRITES = [clamp, initialise, assign, swap, transpose, load, load_by_assigning, through_one_vector, within_gathered]


@scenario((3,), stage=(1, 3), write={each.__name__: each for each in WRITES}, overlap=(False, True))
def writing_parameters(stage, write, overlap):
    def program(run):
        outputs = []
        for step in range(2):
            with eagerly.no_grad():
                run.loss(step)  # so that the order of gathers is known
            write(run.model)
            outputs.append(run.model[2](eagerly.ones(WIDTH)))
            run.train(1, first=step)
        write(run.model)
        return outputs

    run = agree(program, stage, overlap=overlap)
    run.train(1)
    assert len(absent_names(run.model)) == (6 if stage == 3 else 0)


@scenario(stage=STAGES)
def data_that_is_swapped_in_and_out_survives_a_full_state_dict(stage):
    def program(run):
        kept, run.model[0].weight.data = run.model[0].weight.data, eagerly.ones(WIDTH, WIDTH)
        meanwhile = run.state()
        run.model[0].weight.data = kept
        run.train()
        return meanwhile

    agree(program, stage)


@scenario(stage=STAGES)
def a_converted_model_raises_at_the_step(stage):
    run = started(stage)
    run.model.double()
    with raises(RuntimeError, "'0.weight' was sharded as eagerly.float32", "before zero.shard"):
        run.optimizer.step()


@scenario((2, 3), stage=STAGES, overlap=(False, True))
def exports_held_across_steps(stage, overlap):
    def program(run):
        everywhere, on_one = run.model[2].weight.detach().numpy(), run.model[0].weight.detach().numpy()
        if rank() != 1:
            on_one = None
        run.train()
        seen = [everywhere.copy(), everywhere.copy() if on_one is None else on_one.copy()]
        everywhere *= 0.5
        run.train(1, first=3)
        everywhere += 0.125
        del everywhere
        run.train(1, first=4)
        return [eagerly.from_numpy(array) for array in seen]

    agree(program, stage, overlap=overlap)


@scenario()
def an_export_that_is_freed_during_a_step_undoes_nothing():
    exports = []

    class Collecting(eagerly.optim.SGD):
        is_elementwise = True

        def step(self):
            super().step()
            exports.clear()  # as the collector may at any time

    def program(run):
        run.train(before_step=lambda: exports.append(run.model[2].weight.detach().numpy()))

    agree(program, 3, optimizer=lambda params: Collecting(params, 0.1))


@scenario(stage=STAGES)
def a_saved_state_dict_loads_at_another_stage(stage):
    run, other, file = agree(Run.train, stage), started(3 - stage), io.BytesIO()
    eagerly.save({"model": run.model.state_dict(), "optimizer": run.optimizer.state_dict()}, file)
    file.seek(0)
    saved = eagerly.load(file)
    other.model.load_state_dict(saved["model"])
    other.optimizer.load_state_dict(saved["optimizer"])
    for each in (run, other):
        each.train(first=3)
    assert_close(other.state(), run.state())


@scenario(stage=STAGES, multi_avg_fn={"swa": None, "ema": swa_utils.get_ema_multi_avg_fn(0.5)})
def an_averaged_model_runs_on_one_rank_alone(stage, multi_avg_fn):
    def program(run):
        averaged = swa_utils.AveragedModel(run.model, multi_avg_fn=multi_avg_fn)
        run.train(4, before_step=lambda: averaged.update_parameters(run.model))
        assert not absent_names(averaged)
        if rank() == 0:
            averaged(random(0, 2, WIDTH)).sum().backward()
            return averaged.state_dict(), [param.grad for param in averaged.parameters()]
        return None

    agree(program, stage)


@scenario(stage=STAGES)
def copies_and_pickles_are_ordinary_models(stage):
    run = agree(Run.train, stage)
    for model in (copy.deepcopy(run.model), pickle.loads(pickle.dumps(run.model))):
        assert not absent_names(model)
        assert_close(model.state_dict(), run.state(), tolerance=0)
        zero.shard(model, None, 3 - stage)
        assert_close(model(eagerly.ones(WIDTH)), run.model(eagerly.ones(WIDTH)))


@scenario((3,), stage=STAGES, modifier=(0, 2))
def gathered_takes_the_values_of_its_modifier(stage, modifier):
    def program(run):
        with zero.gathered(run.model[2].parameters(), modifier_rank=None if run.is_reference else modifier):
            if run.is_reference or rank() == modifier:
                run.model[2].weight.data.fill_(0.25)
        run.train()
        with zero.gathered(run.model):
            assert not absent_names(run.model)
            run.train(1)
            return run.model(eagerly.ones(WIDTH)).detach() if rank() == 1 else None

    run = agree(program, stage)
    assert len(absent_names(run.model)) == (6 if stage == 3 else 0)


@scenario(stage=(1, 2, 3))
def gathered_gradients_are_read_on_one_rank(stage):
    def program(run):
        run.train(1)
        with zero.gathered(param.grad for param in run.model.parameters()):
            return run.gradients() if rank() == 0 else None

    agree(program, stage)


@scenario()
def gathered_releases_after_an_exception():
    run = started(3)
    with raises(KeyError), zero.gathered(run.model):
        raise KeyError
    with raises(RuntimeError):
        run.model(eagerly.ones(WIDTH + 1))
    assert len(absent_names(run.model)) == 6


@scenario(stage=STAGES)
def a_full_state_dict_is_a_copy(stage):
    run = started(stage)
    state = run.state()
    run.train()
    assert_close(state, started(None).state(), tolerance=0)
    assert [value.untyped_storage().nbytes() for value in state.values()] == [value.nbytes for value in state.values()]


@scenario()
def printing_gathers_nothing():
    run = started(3)
    run.train(1)
    before = distributed.group.WORLD.traffic
    if rank() == 0:
        weight = run.model[0].weight
        assert "size=(6, 6)" in repr(weight) and "size=(6, 6)" in str(weight.grad) and "size=(6, 6)" in f"{weight}"
        assert "Linear" in str(run.model) and "size=(6,)" in str(run.model.state_dict())
        assert sum(param.numel() for param in run.model.parameters()) == 3 * 42
        assert str(zero.memory_report(run.model)).startswith("rank 0: model state")
    assert distributed.group.WORLD.traffic == before and len(absent_names(run.model)) == 6


@scenario(
    (2, 3),
    touch={"weight": lambda p: p.sum(), "export": lambda p: p.detach().numpy(), "gradient": lambda p: p.grad.tolist()},
)
def a_touch_on_one_rank_raises_on_all(touch):
    run = started(3, group=distributed.new_group())
    run.train(1)
    with raises(RuntimeError, r"gather of (gradients of )?'4\.weight'", r"gather of '0\.weight'", "rank 1"):
        if rank() == 1:
            touch(run.model[4].weight)
        run.loss(1)
