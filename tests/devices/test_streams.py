"""An asynchronous device, which runs nothing until something waits for it."""

import threading

import pytest
from plugins import program

import eagerly


def ones():
    return eagerly.ones(300).to("queued")


def test_work_is_queued_until_it_is_needed(queued):
    x = ones() + 1
    assert not queued.current_stream().query()
    assert x[0].item() == 2 and queued.current_stream().query()


def test_streams_are_ordered_only_by_waits(queued):
    x, side = ones(), queued.Stream()
    with queued.stream(side):
        assert queued.current_stream() == side != queued.default_stream()
        x.add_(1)
    early = x + 0
    assert early[0].item() == 1
    queued.current_stream().wait_stream(side)
    assert (x + 0)[0].item() == 2


def test_memory_that_another_stream_still_reads_is_not_reused(queued):
    x, side = ones(), queued.Stream()
    with side:
        y = x * 3
    del x
    others = [eagerly.zeros(300).to("queued") for _ in range(20)]
    queued.synchronize()
    assert y.unique().tolist() == [3] and sum(others).count_nonzero() == 0


def test_memory_is_reused_once_every_stream_is_past_it(queued):
    with queued.Stream():
        ones().exp().cpu()
        reserved = queued.memory_reserved()
        for _ in range(100):
            ones().exp().cpu()
            queued.synchronize()
    assert queued.memory_reserved() <= reserved + 4 * 1280


def test_an_idle_stream_does_not_keep_a_busy_one_from_reusing_memory(queued):
    x = ones()
    queued.Stream().synchronize()
    queued.synchronize()
    reserved = queued.memory_reserved()
    for _ in range(100):
        x = x + 1
    assert queued.memory_reserved() <= reserved + 2 * 1280 and x.unique().tolist() == [101]


def test_passes_in_two_streams_both_reach_the_gradient(queued):
    weight, both_started, first_done = ones().requires_grad_(), threading.Barrier(2), threading.Event()

    def run(stream, is_first):
        def hold(grad):
            both_started.wait()
            assert is_first or first_done.wait(60)

        with stream:
            y = weight * 2
            y.register_hook(hold)
            y.sum().backward()
            first_done.set()
            if not is_first:
                stream.synchronize()

    threads = [threading.Thread(target=run, args=(queued.Stream(), is_first)) for is_first in (True, False)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    queued.synchronize()
    assert weight.grad.unique().tolist() == [4]


def test_a_forked_child_is_refused_instead_of_hanging(libraries):
    program(f"""
        import os
        eagerly.backend.load({libraries["queued"]!r})
        x, event = eagerly.ones(2, device="queued") + 1, eagerly.queued.Stream().record_event()
        if os.fork() == 0:
            for use in (x.tolist, x.exp_, lambda: x.new_empty(999), event.synchronize):
                with raises(RuntimeError, match="after a fork"):
                    use()
            del x, event
            y = eagerly.ones(1, requires_grad=True)
            y.backward()
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7 and x.tolist() == [2, 2]
    """)


def test_a_failure_that_an_allocation_meets_is_kept_for_the_next_wait(libraries):
    program(
        f"""
        eagerly.backend.load({libraries["queued"]!r})
        x, index = eagerly.ones(4).to("queued"), eagerly.tensor([9]).to("queued")
        eagerly.queued.Stream()
        big = eagerly.empty(150_000, device="queued")
        x.gather(0, index)
        del big
        eagerly.empty(170_000, device="queued")
        with raises(RuntimeError, match="index 9 is out of bounds"):
            eagerly.queued.synchronize()
        """,
        QUEUED_CAPACITY=1_000_000,
    )


def test_backward_waits_for_the_forward_in_another_stream(queued):
    x = ones().requires_grad_()
    with queued.Stream():
        loss = (x + 1).square().sum()
    loss.backward()
    assert x.grad.unique().tolist() == [4]


def test_events_are_timed_by_the_device(queued):
    x, start, end = ones(), queued.Event(enable_timing=True), eagerly.Event("queued", enable_timing=True)
    with pytest.raises(ValueError, match="recorded first"):
        start.elapsed_time(end)
    start.record()
    x.exp().exp().exp()
    end.record()
    assert not end.query() and start.elapsed_time(end) == 3 and end.query()
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(queued.Event())


@pytest.mark.parametrize(
    "consumes_it", [lambda module: None, lambda module: eagerly.empty(2**29, device="queued").shape]
)
def test_a_queued_failure_is_raised_once_by_the_next_wait(queued, consumes_it):
    x = ones()
    x.gather(0, eagerly.tensor([300]).to("queued"))
    consumes_it(queued)  # freeing so large a block waits, and cannot raise
    with pytest.raises(RuntimeError, match="queued:0 failed to finish its queued work: index 300 is out of bounds"):
        queued.synchronize()
    assert x.sum().item() == 300


@pytest.mark.parametrize(("option", "cause"), [("blocking", "not supported"), ("interprocess", "between processes")])
def test_event_options_that_no_backend_receives_are_refused(queued, option, cause):
    with pytest.raises(NotImplementedError, match=cause):
        queued.Event(**{option: True})


def test_a_device_without_streams_accepts_them(toy):
    stream, event = toy.Stream(1), toy.Event(enable_timing=True)
    with stream:
        x = eagerly.ones(2, device="toy") + 1
        event.record()
    toy.current_stream().wait_event(event)
    assert (x.tolist(), x.device.index, toy.current_device(), event.query()) == ([2, 2], 1, 0, True)
    assert event.elapsed_time(event) == 0
    assert isinstance(toy.current_stream(), toy.Stream) and isinstance(event, toy.Event)
    assert len({toy.Stream() for _ in range(100)}) == 32


@pytest.mark.parametrize("stream", ["eagerly.queued.current_stream()", "eagerly.queued.Stream()"])
def test_an_exhausted_device_raises_and_recovers(libraries, stream):
    program(
        f"""
        eagerly.backend.load({libraries["queued"]!r})
        with {stream}:
            kept = eagerly.full((100_000,), 2.0, device="queued")
            with raises(eagerly.OutOfMemoryError, match="800000 bytes on queued:0, where 409600 are in use"):
                eagerly.empty(200_000, device="queued")
            for size in (100_000, 90_000, 80_000, 110_000):  # each fits only if the one before was given back
                kept[0] += eagerly.ones(size, device="queued").sum()
            assert kept[:2].tolist() == [380_002, 2] and eagerly.ones(10**6).sum() == 10**6
        """,
        QUEUED_CAPACITY=1_000_000,
    )
