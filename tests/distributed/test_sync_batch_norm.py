"""`SyncBatchNorm` on three ranks is one batch norm of all their batches. Each rank runs this file."""

from launching import launch

import eagerly
from eagerly import distributed as dist
from eagerly import nn

BATCH_SIZES = [0, 4, 1]


def compare_with_one_norm(rank):
    eagerly.manual_seed(0)
    inputs = (eagerly.randn(sum(BATCH_SIZES), 3, 2, dtype=eagerly.float64) + 1e6).requires_grad_()
    own = inputs.detach().split(BATCH_SIZES)[rank].requires_grad_()
    whole, synced = nn.BatchNorm1d(3).double(), nn.SyncBatchNorm(3).double()
    expected, actual = whole(inputs), synced(own)
    (expected.sin().sum() + actual.sin().sum()).backward()
    dist.all_reduce(synced.weight.grad)
    eagerly.testing.assert_close(
        (actual, own.grad, synced.weight.grad, synced.state_dict()),
        (
            expected.split(BATCH_SIZES)[rank],
            inputs.grad.split(BATCH_SIZES)[rank],
            whole.weight.grad,
            whole.state_dict(),
        ),
    )


def test_values_gradients_and_statistics_are_those_of_the_whole_batch():
    job = launch(len(BATCH_SIZES), __file__)
    assert (job.returncode, job.stdout.count("agrees")) == (0, len(BATCH_SIZES)), job.stderr


if __name__ == "__main__":
    dist.init_process_group()
    compare_with_one_norm(dist.get_rank())
    print("agrees")
