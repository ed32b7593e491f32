"""The profiler's events, totals, table and trace. No test depends on how long anything takes."""

import gzip
import json
import threading

import pytest

import eagerly
from eagerly.profiler import ProfilerAction, profile, record_function, schedule, tensorboard_trace_handler


def outline(events):
    return [(event.name, event.cpu_parent and event.cpu_parent.name) for event in events]


def by_name(prof):
    return {total.key: total for total in prof.key_averages()}


def test_ops_nodes_and_ranges_nest():
    x = eagerly.ones(3, requires_grad=True)
    with profile() as prof:
        with record_function("forward"):
            y = x.exp().mul_(2)
        eagerly.autograd.grad(x.sin(), x, x)
    assert outline(prof.events())[:5] == [
        *(("forward", None), ("exp", "forward"), ("mul_", "forward"), ("sin", None), ("SinBackward0", None))
    ]
    assert y.tolist() == pytest.approx([2 * eagerly.e] * 3)
    for event in prof.events():
        within = sum(child.cpu_time_total for child in event.cpu_children)
        assert event.self_cpu_time_total == pytest.approx(event.cpu_time_total - within)
        for child in event.cpu_children:
            assert event.time_range.start <= child.time_range.start <= child.time_range.end <= event.time_range.end


def test_memory_is_that_of_new_results():
    x = eagerly.ones(10, 100)
    with profile(profile_memory=True) as prof, record_function("all"):
        (x + x).t().double().add_(1).unbind()
    totals = by_name(prof)
    assert [totals[name].cpu_memory_usage for name in ("add", "t", "add_", "unbind", "all")] == [4000, 0, 0, 0, 12000]
    assert totals["all"].self_cpu_memory_usage == 0


def test_totals_can_be_split_by_shape_and_sorted():
    small, large = eagerly.ones(2), eagerly.ones(3, 2)
    with profile(record_shapes=True) as prof:
        _ = -small, small * small, large * small, large * small
    totals = prof.key_averages(group_by_input_shape=True)
    assert [(t.key, t.input_shapes, t.count) for t in totals] == [
        *(("neg", [[2]], 1), ("mul", [[2], [2]], 1), ("mul", [[3, 2], [2]], 2))
    ]
    heading, _, row, footer = totals.table(sort_by="count", row_limit=1).splitlines()
    assert (row.split()[0], "48 B" in row, row.endswith("[[3, 2], [2]]")) == ("mul", True, True)
    assert "CPU fallbacks" in heading
    assert footer.startswith("Self CPU time total")


def test_decompositions_are_counted(kernels):
    x = eagerly.ones(2, 3)
    with profile() as prof:
        x.softmax(1)
    assert (sum(event.decompositions for event in prof.events()) > 0) == (kernels == "primitives_only")


def test_a_schedule_hands_over_each_cycle(tmp_path):
    with profile(
        schedule=schedule(wait=1, warmup=1, active=2, repeat=2, skip_first=1),
        on_trace_ready=tensorboard_trace_handler(tmp_path, use_gzip=True),
        record_shapes=True,
    ) as prof:
        for x in [eagerly.ones(step) for step in range(12)] if prof.step_num == 0 else ():
            x.neg()
            prof.step()
    traces = [json.loads(gzip.decompress(path.read_bytes()))["traceEvents"] for path in sorted(tmp_path.iterdir())]
    steps = [[entry["args"]["input_shapes"][0][0] for entry in trace if entry["name"] == "neg"] for trace in traces]
    assert steps == [[3, 4], [7, 8]]
    assert all(entry["ph"] == "X" and entry["ts"] >= 0 and entry["dur"] >= 0 for entry in traces[0])
    assert schedule(wait=2, warmup=0, active=1, skip_first_wait=1)(0) is ProfilerAction.RECORD_AND_SAVE


def test_an_op_that_fails_ends_its_event():
    with profile() as prof:
        with pytest.raises(RuntimeError):
            eagerly.ones(2) + eagerly.ones(3)
        eagerly.ones(2).neg()
    assert outline(prof.events())[-1] == ("neg", None)


def test_a_profile_may_stop_within_an_event():
    x = eagerly.ones(2, requires_grad=True)
    y = x.sin()
    prof = profile()
    y.grad_fn.register_hook(lambda *_: prof.stop())
    prof.start()
    with record_function("outer"):
        y.sum().backward()
    assert all(event.cpu_time_total >= 0 for event in prof.events())
    assert ("SinBackward0", "outer") in outline(prof.events())


def test_it_belongs_to_one_thread():
    errors = []

    def elsewhere():
        eagerly.ones(2).tan()
        with pytest.raises(RuntimeError) as error:
            prof.stop()
        errors.append(error)

    with profile() as prof:
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        with pytest.raises(RuntimeError, match="already running"):
            profile().start()
    assert errors[0].match("thread that started")
    assert list(prof.events()) == []


def test_misuse_is_named():
    with pytest.raises(NotImplementedError, match="with_stack"):
        profile(with_stack=True)
    with profile() as prof, pytest.raises(RuntimeError, match="stop it first"):
        prof.events()
    with pytest.raises(AttributeError, match="cannot sort by 'speed'"):
        prof.key_averages().table(sort_by="speed")
    with pytest.raises(RuntimeError, match="record_shapes"):
        prof.key_averages(group_by_input_shape=True)


def test_the_older_profile_can_be_disabled_and_prints_its_table():
    x = eagerly.ones(2)
    with eagerly.autograd.profiler.profile(enabled=False) as idle, eagerly.autograd.profiler.profile() as prof:
        x.exp()
    assert (idle, outline(prof.function_events), prof.total_average().count) == (None, [("exp", None)], 1)
    assert str(prof) == prof.events().table()


def test_a_forked_worker_does_not_go_on_recording():
    loader = eagerly.utils.data.DataLoader(
        [0], num_workers=1, collate_fn=lambda _: eagerly._C.is_profiling(), multiprocessing_context="fork"
    )
    with profile():
        assert list(loader) == [False]
