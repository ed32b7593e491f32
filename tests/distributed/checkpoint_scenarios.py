"""What the ranks of test_sharded_checkpoints.py run: `checkpoint_scenarios.py FOLDER SCENARIO...`"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path
from unittest import mock

from checkpointed import FileCalls, assert_same, made, state_of, train, trained

import eagerly
from eagerly import distributed, nn, optim, zero
from eagerly.serialization.errors import LoadError
from eagerly.serialization.source import Source
from eagerly.zero.checkpoint import shards

STAGES = range(4)
BFLOAT16 = {"dtype": eagerly.float32, "compute_dtype": eagerly.bfloat16}


def raised(kind, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except kind as error:
        return error
    raise AssertionError(f"{function.__name__} did not raise {kind.__name__}")


def on_first_rank(action, *args):
    distributed.barrier()
    if distributed.get_rank() == 0:
        action(*args)
    distributed.barrier()


def shard_in(folder, rank):
    (path,) = folder.glob(f"*/rank-{rank}.safetensors")
    return path


def three_steps_are_saved_at_each_stage(root):
    with mock.patch.object(shards, "_RUN_BYTES", 80):  # as large tensors do, these take several runs
        for stage in STAGES:
            zero.save(root / f"stage-{stage}", *trained(3, is_split=True, stage=stage), extra={"step": 3})
    zero.save(root / "alone" if distributed.get_rank() == 0 else root / "also-alone", *trained(3), extra={"step": 3})


def three_more_steps_on_other_ranks_equal_six_in_one_process(root):
    expected = state_of(*trained(6))
    layouts = itertools.cycle([{}, {"bucket_bytes": 600, "units": [nn.Sequential]}, {"offload_optimizer": True}])
    for name, stage in itertools.product([*(f"stage-{stage}" for stage in STAGES), "alone"], STAGES):
        model, optimizer = made(seed=1, stage=stage, **next(layouts))
        assert zero.load(root / name, model, optimizer) == {"step": 3}
        train(model, optimizer, range(3, 6), is_split=True)
        assert_same(state_of(model, optimizer, is_sharded=True), expected, 1e-9, f"{name} at stage {stage}")


def each_rank_reads_little_more_than_its_share(root):
    def wide(stage):
        model = nn.Linear(200, 100)
        return zero.shard(model, optim.SGD(model.parameters()), stage=stage)

    with mock.patch.object(shards, "_RUN_BYTES", 4000):
        zero.save(root / "wide", *wide(0))
    model, optimizer = wide(3)
    with mock.patch.object(Source, "tensor", autospec=True, side_effect=Source.tensor) as reads:
        zero.load(root / "wide", model, optimizer)
    share = 4 * 201 * 100 / distributed.get_world_size()
    assert share * 0.9 < sum(call.args[1].nbytes for call in reads.call_args_list) < share + 3 * 4000


def resuming_is_exact(root):
    def two(model):
        rest = [param for name, param in model.named_parameters() if not name.startswith("body")]
        return [optim.NAdam(model.body.named_parameters()), optim.SGD(rest, lr=0.1, momentum=0.9)]

    for stage, options in itertools.product(STAGES, ({"dtype": eagerly.float32}, BFLOAT16)):
        runs = []
        for seed in (0, 1):
            model, optimizers = made(seed, optimizer=two, stage=stage, **options)
            scheduler = optim.lr_scheduler.StepLR(optimizers[1], 2, 0.5)
            if seed == 0:
                train(model, optimizers, range(3), True, scheduler)
                zero.save(root / "exact", model, optimizers, extra=scheduler.state_dict())
            else:
                scheduler.load_state_dict(zero.load(root / "exact", model, optimizers))
            train(model, optimizers, range(3, 6), True, scheduler)
            runs.append(state_of(model, optimizers, is_sharded=True))
        assert_same(*runs, where=f"stage {stage} with {options}")


def loaded_weights_replace_the_master_copies(root):
    source, _ = made(dtype=eagerly.float32)
    source.frozen.copy_(source.frozen.bfloat16())  # it has no master
    for stage in STAGES:
        model, optimizer = trained(1, is_split=True, seed=1, stage=stage, **BFLOAT16)
        # So small a change is invisible in bfloat16.
        for nudge in (0, 1e-6):
            source.scale.data += nudge
            on_first_rank(zero.save, root / "weights", source)
            zero.load(root / "weights", model, None)
            for group in optimizer.param_groups:
                group["lr"] = 0.0
            train(model, optimizer, range(1), is_split=True)
            whole = zero.full_state_dict(model)
            for name, param in source.named_parameters():
                assert_same(whole[name], param, where=f"{name} at stage {stage}")
            with zero.gathered(model):
                assert model.emb.weight.equal(source.emb.weight.bfloat16())


def saving_gathers_nothing_and_writes_each_element_once(root):
    for stage in STAGES:
        model = nn.Sequential(nn.Linear(100, 100), nn.Linear(100, 100))
        model, optimizer = zero.shard(model, optim.Adam(model.parameters()), stage=stage)
        model(eagerly.ones(100)).sum().backward()
        optimizer.step()
        with mock.patch.object(distributed.ProcessGroup, "_all_gather", side_effect=AssertionError):
            zero.save(root / "sizes", model, optimizer)
        sizes = [sum(t.numel() for t in eagerly.load(shard_in(root / "sizes", rank)).values()) for rank in range(2)]
        assert sum(sizes) == 3 * 2 * 101 * 100
        assert max(sizes) < 1.02 * min(sizes)
        distributed.barrier()


def data_parallel_models_have_the_keys_of_their_module(root):
    model, optimizer = made()
    wrapped = nn.parallel.DistributedDataParallel(model)
    train(wrapped, optimizer, range(3), is_split=True)
    zero.save(root / "wrapped", wrapped, optimizer)
    sharded = made(seed=1, stage=3)
    zero.load(root / "wrapped", *sharded)
    assert_same(state_of(*sharded, is_sharded=True), state_of(model, optimizer))


def a_full_disk_at_any_step_of_any_rank_raises_on_all(root):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    folder, (model, optimizer) = root / "full", made(stage=2)
    zero.save(folder, model, optimizer, extra="first")
    committed = "first"
    for rank in range(2):
        failures = 0
        for number in itertools.count():
            error = None
            with FileCalls(number if rank == distributed.get_rank() else 10**9, fail) as calls:
                try:
                    zero.save(folder, model, optimizer, extra=(rank, number))
                    committed = (rank, number)
                except OSError as caught:
                    error = (caught.errno, str(caught))
            told = [None, None]
            distributed.all_gather_object(told, (error, calls.was_reached))
            assert told[0][0] == told[1][0]
            if error is not None:
                failures += 1
                assert error[0] == errno.ENOSPC
                assert f"on rank {rank}: No space" in error[1]
            assert zero.load(folder, model, optimizer) == committed
            if not told[rank][1]:
                break
        assert failures > 5
    assert len(list(folder.iterdir())) == 2


def a_bad_shard_is_named_on_every_rank(root):
    def flip(path, position):
        data = bytearray(path.read_bytes())
        data[position] ^= 1
        path.write_bytes(data)

    folder, source = root / "bad", trained(1, is_split=True, stage=3)
    zero.save(root / "other", *source)
    harms = [
        ("is missing", os.unlink),
        ("truncated", lambda path: os.truncate(path, path.stat().st_size - 1)),
        ("truncated", lambda path: os.truncate(path, 0)),
        ("checksum", lambda path: flip(path, -1)),
        ("header is damaged", lambda path: flip(path, 200)),
        ("another save", lambda path: shutil.copy(shard_in(root / "other", 1), path)),
        ("another rank", lambda path: shutil.copy(shard_in(folder, 0), path)),
    ]
    model, optimizer = trained(2, is_split=True, seed=1, stage=3)
    before = state_of(model, optimizer, is_sharded=True)
    for words, harm in harms:
        zero.save(folder, *source)
        path = shard_in(folder, 1)
        on_first_rank(harm, path)
        message = str(raised(LoadError, zero.load, folder, model, optimizer))
        assert str(path) in message
        assert words in message
        assert_same(state_of(model, optimizer, is_sharded=True), before)


def a_refusal_on_one_rank_is_taken_back_on_all(root):
    def refuse(*_):
        if distributed.get_rank() == 1 and not refusals:
            refusals.append(True)
            raise ValueError("not this one")

    for stage, part in itertools.product((1, 3), range(2)):
        zero.save(root / "refused", *trained(1, is_split=True, stage=stage, **BFLOAT16))
        pair, untouched = (trained(2, is_split=True, seed=1, stage=stage, **BFLOAT16) for _ in range(2))
        refusals = []
        pair[part].register_load_state_dict_post_hook(refuse)
        assert "on rank 1: not this one" in str(raised(ValueError, zero.load, root / "refused", *pair))
        for each in (pair, untouched):
            train(*each, range(2, 3), is_split=True)
        assert_same(state_of(*pair, is_sharded=True), state_of(*untouched, is_sharded=True))


def wrong_arguments_raise_on_every_rank(root):
    rank, (model, optimizer) = distributed.get_rank(), made(stage=3)
    folder, own = root / "wrong", root / f"own-{rank}"
    assert "that they share" in str(raised(RuntimeError, zero.save, own, model, optimizer))
    assert "on rank 0" in str(raised(TypeError, zero.save, folder, model, extra=None if rank else print))
    assert "sharded tensor" in str(raised(ValueError, zero.save, folder, model, extra=model.state_dict()))
    assert "not sharded together" in str(raised(ValueError, zero.save, folder, model, optim.SGD(model.parameters())))
    assert "is sharded" in str(raised(ValueError, zero.save, folder, nn.Sequential(model)))
    assert "is sharded" in str(raised(ValueError, zero.save, folder, model.body))
    assert not folder.exists()
    train(model, optimizer, range(1), is_split=True)
    assert "states differ" in str(raised(RuntimeError, zero.save, folder, model, None if rank else optimizer))
    assert "no checkpoint" in str(raised(FileNotFoundError, zero.load, folder, model))
    for each in range(2):
        zero.save(root / f"own-{each}", model)
    assert "different checkpoints" in str(raised(LoadError, zero.load, own, model))
    narrow, _ = made(shape={"width": 5}, stage=2)
    assert "size mismatch for 'body.0.bias'" in str(raised(RuntimeError, zero.load, root / "own-0", narrow))


def killed(root):
    """Of two saves, the second ends with SIGKILL to rank $VICTIM at its first call of os.$CALL."""
    model, optimizer = trained(1, is_split=True, stage=3)
    zero.save(root, model, optimizer, extra=1)
    train(model, optimizer, range(1, 2), is_split=True)
    if distributed.get_rank() == int(os.environ["VICTIM"]):
        setattr(os, os.environ["CALL"], lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
    zero.save(root, model, optimizer, extra=2)


if __name__ == "__main__":
    distributed.init_process_group()
    for scenario in sys.argv[2:]:
        globals()[scenario](Path(sys.argv[1]))
        distributed.barrier()
        if distributed.get_rank() == 0:
            print(f"passed: {scenario}", flush=True)
