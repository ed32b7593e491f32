"""What the layers promise beyond PyTorch's results, which tests/with_torch compares."""

import pytest

import eagerly
from eagerly import nn
from eagerly.nn.utils.rnn import pack_padded_sequence
from eagerly.testing import assert_close


def test_a_rejected_batch_leaves_the_running_statistics_alone():
    norm = nn.BatchNorm1d(2, momentum=None)
    with pytest.raises(ValueError, match="more than 1 value"):
        norm(eagerly.ones(1, 2))
    norm(eagerly.tensor([[1.0, 2.0], [3.0, 6.0]]))
    assert (norm.num_batches_tracked.item(), norm.running_mean.tolist()) == (1, [2.0, 4.0])


def test_batch_norm_stops_tracking_when_told_to():
    norm = nn.BatchNorm1d(1)
    norm.track_running_stats = False
    norm(eagerly.tensor([[1.0], [3.0]]))
    assert (norm.num_batches_tracked.item(), norm.running_mean.item()) == (0, 0.0)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_checkpoint_older_than_the_batch_counter_loads(device):
    state = {name: eagerly.full((2,), 3.0) for name in ("weight", "bias", "running_mean", "running_var")}
    norm = nn.BatchNorm2d(2, device=device)
    norm.load_state_dict(state, assign=True)
    assert (norm.num_batches_tracked.item(), norm.running_var.tolist(), len(state)) == (0, [3.0, 3.0], 4)


def test_a_length_beyond_the_padded_batch_is_refused():
    with pytest.raises(RuntimeError, match="lengths must be from 1 to 2"):
        pack_padded_sequence(eagerly.ones(2, 2), [3, 2])


def test_a_transposed_convolution_refuses_named_padding():
    with pytest.raises(ValueError, match="padding must be sizes"):
        nn.ConvTranspose1d(1, 1, 3, padding="same")


def test_chunked_cross_entropy_is_refused():
    loss = nn.LinearCrossEntropyLoss(2, 3, options=object())
    with pytest.raises(NotImplementedError, match="options"):
        loss(eagerly.ones(1, 2), eagerly.tensor([0]))


def test_a_recurrent_layer_uses_a_weight_that_was_replaced():
    layer = nn.RNN(1, 1, nonlinearity="relu", bias=False)
    layer.weight_ih_l0 = nn.Parameter(eagerly.ones(1, 1))
    del layer.weight_hh_l0
    layer.weight_hh_l0 = eagerly.full((1, 1), 2.0)
    assert layer(eagerly.ones(3, 1))[0].tolist() == [[1.0], [3.0], [7.0]]


@pytest.mark.parametrize(
    ("kind", "shape"), [(nn.Dropout, (64, 1)), (nn.Dropout1d, (8, 8, 3)), (nn.Dropout2d, (8, 8, 2, 2))]
)
@pytest.mark.parametrize("inplace", [False, True])
def test_dropout_zeroes_whole_channels_and_scales_the_rest(kind, shape, inplace):
    eagerly.manual_seed(0)
    ones = eagerly.ones(shape)
    dropped = kind(0.75, inplace)(ones)
    assert {tuple(channel.unique().tolist()) for channel in dropped.flatten(0, 1)} == {(0.0,), (4.0,)}
    assert (dropped is ones) == inplace


def test_fractional_pooling_draws_new_windows_at_each_call():
    eagerly.manual_seed(0)
    image, pool = eagerly.arange(800.0).view(8, 10, 10), nn.FractionalMaxPool2d(2, 7)
    first, second = pool(image), pool(image)
    assert not first.equal(second)
    assert_close(first[:, -1, -1], image[:, -1, -1])


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_recurrent_layers_train_under_autocast(kind):
    eagerly.manual_seed(0)
    layer, x = kind(3, 4), eagerly.randn(5, 3)
    expected = layer(x)[0]
    with eagerly.autocast("cpu"):
        output = layer(x)[0]
        from_narrow_input = layer(x.bfloat16())[0]
    for result in (output, from_narrow_input):
        assert_close(result.float(), expected, atol=4 * eagerly.finfo(eagerly.bfloat16).eps, rtol=0)
    output.sum().backward()
    assert {parameter.grad.dtype for parameter in layer.parameters()} == {eagerly.float32}
