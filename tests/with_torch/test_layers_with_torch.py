"""The layers of `nn`, beside PyTorch's."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import torch
from layer_cases import CASES, PACKED, evaluate

import eagerly

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

# The starts of the names of the classes that are left out.
ABSENT = ("Container", "CrossMapLRN2d", "LinearCrossEntropyOptions")
# They steer PyTorch's fused inference kernels.
ABSENT_ATTRIBUTES = {"activation_relu_or_gelu", "use_nested_tensor"}
LAYERS = list(dict.fromkeys(layer for layer, _ in CASES))
CLASSES = sorted({layer.partition("(")[0].partition(".")[0] for layer in LAYERS})


def on_both(source):
    return evaluate(eagerly, source), evaluate(torch, source)


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, (tuple, list)) else [value]


def assert_same(ours, theirs):
    if isinstance(theirs, torch.Tensor):
        assert (str(ours.dtype).split(".")[1], ours.requires_grad) == (
            str(theirs.dtype).split(".")[1],
            theirs.requires_grad,
        )
        assert tuple(ours.shape) == theirs.shape
        # The slope of PyTorch's hardsigmoid is a float32 constant.
        np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), rtol=1e-7, atol=1e-10)
    elif isinstance(theirs, (tuple, list)):
        assert (type(ours).__name__, len(ours)) == (type(theirs).__name__, len(theirs))
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == theirs


def backward(library, results):
    """Under random weights, so that a gradient in the wrong place shows."""
    random = np.random.default_rng(1)
    recorded = [x for x in leaves(results) if getattr(x, "requires_grad", False)]
    if recorded:
        sum((x * library.tensor(random.standard_normal(x.shape))).sum() for x in recorded).backward()


def with_same_state(source):
    """Both libraries' layers in float64, with random parameters."""
    ours, theirs = (layer.double() for layer in on_both(source))
    generator = torch.Generator().manual_seed(0)
    for parameter in theirs.parameters():
        parameter.data.uniform_(-1, 1, generator=generator)
    ours.load_state_dict({key: eagerly.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    return ours, theirs


def run(library, layer, call):
    """The results, the inputs afterwards, the gradients and the state."""
    layer.zero_grad()
    args, kwargs, inputs = evaluate(library, f"call({call})")
    results = layer(*args, **kwargs)
    backward(library, results)
    grads = [x.grad for x in (*inputs, *layer.parameters())]
    return [results, args, grads, list(layer.state_dict().values())]


@pytest.mark.parametrize(("source", "call"), CASES)
def test_results_gradients_and_buffers(source, call):
    ours, theirs = with_same_state(source)
    for training in (True, True, False) if list(theirs.buffers()) else (True, False):
        assert_same(run(eagerly, ours.train(training), call), run(torch, theirs.train(training), call))


def described(layer):
    state = [(key, tuple(x.shape), str(x.dtype).split(".")[1]) for key, x in layer.state_dict().items()]
    return repr(layer), state, [(name, x.requires_grad) for name, x in layer.named_parameters()]


@pytest.mark.parametrize("source", LAYERS)
def test_repr_state_and_attributes(source):
    ours, theirs = on_both(source)
    for layer in (ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert described(layer) == described(theirs)
    for name, value in (vars(theirs) | theirs._parameters | theirs._buffers).items():
        if not (name.startswith("_") or name in ABSENT_ATTRIBUTES or callable(value) or torch.is_tensor(value)):
            assert (name, getattr(ours, name)) == (name, value)


def parameters_of(function):
    def shown(default):
        return default.__name__ if callable(default) else default

    return [(p.name, p.kind, shown(p.default)) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", CLASSES)
def test_signatures_files_and_public_bases(name):
    ours, theirs = getattr(eagerly.nn, name), getattr(torch.nn, name)
    # PyTorch's RNN takes *args, and ours names the first of them.
    methods = ["forward", "from_pretrained"] + (
        ["__init__"] if name != "RNN" and theirs.__init__ is not torch.nn.Module.__init__ else []
    )
    for method in filter(lambda method: hasattr(theirs, method), methods):
        assert parameters_of(getattr(ours, method)) == parameters_of(getattr(theirs, method))
    for base in theirs.__mro__[:-1]:
        file = getattr(eagerly.nn.modules, base.__module__.rpartition(".")[2])
        assert issubclass(ours, getattr(file, base.__name__))


def test_every_class_of_pytorch_is_here_and_in_the_table():
    classes = {name: x for name, x in vars(torch.nn).items() if inspect.isclass(x) and not name.startswith(ABSENT)}
    assert [name for name in classes if not hasattr(eagerly.nn, name)] == []
    others = ("container", "data_parallel", "module", "parameter")
    layers = {name for name, x in classes.items() if not x.__module__.endswith(others)}
    untabled = {name for name in layers - set(CLASSES) if not name.startswith("Lazy")}
    assert untabled == {"RNNBase", "RNNCellBase", "SyncBatchNorm"}  # the last, like lazy layers, has scenarios


@pytest.mark.parametrize(
    "source",
    [
        "Linear(30, 400)",
        "Bilinear(9, 2, 400)",
        "Conv1d(12, 400, 3, groups=2)",
        "Conv3d(2, 400, (1, 2, 3))",
        "PReLU(3, 0.5)",
        "ConvTranspose2d(4, 400, 2, groups=2)",
        "Embedding(40, 400, 1)",
        "EmbeddingBag(40, 400, padding_idx=-1)",
        "LayerNorm(3)",
        "RMSNorm(3)",
        "GroupNorm(1, 3)",
        "BatchNorm2d(3)",
        "InstanceNorm1d(3, affine=True, track_running_stats=True)",
        "LSTM(3, 100, proj_size=5)",
        "GRUCell(3, 150)",
        "MultiheadAttention(400, 2, add_bias_kv=True)",
        "MultiheadAttention(40, 2, kdim=10, vdim=90)",
        "Transformer(400, 2, 1, 1, 400)",
    ],
)
def test_default_initialisation(source):
    eagerly.manual_seed(0)
    torch.manual_seed(0)
    ours, theirs = (layer.state_dict() for layer in on_both(source))
    for key, expected in theirs.items():
        got, expected = ours[key].numpy(), expected.numpy()
        if expected.min() == expected.max():
            assert (got == expected).all(), key
            continue
        # Each sample has 400 values or more. The fourth moment tells a uniform from a normal.
        moments = [[(x**power).mean() ** (1 / power) for power in (2, 4)] for x in (got, expected)]
        np.testing.assert_allclose(*moments, rtol=4 / got.size**0.5, err_msg=key)
        assert abs(got.mean()) < 4 * expected.std() / got.size**0.5, key
        assert ((got == 0).all(-1) == (expected == 0).all(-1)).all(), key


def takes_device(source):
    name = source.partition("(")[0]
    return name in ("RNN", "GRU", "LSTM") or (
        "." not in name and "device" in inspect.signature(getattr(torch.nn, name)).parameters
    )


@pytest.mark.parametrize(
    "source",
    [
        source
        for source in LAYERS
        if takes_device(source) and source.count("unit(") + source.count("Layer(4, 2, 6, 0), ") == 0
    ],
)
def test_layers_build_on_meta(source):
    ours, theirs = on_both(f"{source[:-1]}, device='meta', dtype=lib.float64)".replace("(, ", "("))
    assert described(ours) == described(theirs)
    with eagerly.device("meta"):
        by_default = evaluate(eagerly, source)
    assert all(x.is_meta for layer in (ours, by_default) for x in layer.state_dict().values())


@pytest.mark.parametrize(
    "source",
    [
        "Dropout(2)",
        "Hardtanh(1, 0)",
        "Softmax2d()(x(2, 2))",
        "Unflatten(1, 3)",
        "Unflatten(1, (2.0,))",
        "Linear(2, 3).double()(x(3))",
        "Bilinear(0, 2, 3)",
        "Embedding(5, 2, 5)",
        "Embedding(5, 2, -6)",
        "Embedding(5, 2, _weight=x(2, 5))",
        "Embedding(5, 2)(t([5]))",
        "EmbeddingBag.from_pretrained(x(3))",
        "Conv2d(2, 4, 3, groups=0)",
        "Conv2d(3, 4, 3, groups=2)",
        "Conv2d(2, 3, 3, groups=2)",
        "Conv2d(2, 4, 3, padding='full')",
        "Conv2d(2, 4, 3, 2, 'same')",
        "Conv2d(2, 4, 3, padding_mode='mirror')",
        "Conv2d(2, 4, 3).double()(x(1, 3, 5, 5))",
        "ConvTranspose1d(2, 4, 3, padding_mode='reflect')",
        "ConvTranspose1d(2, 4, 3, 2).double()(x(1, 2, 3), [9])",
        "ConvTranspose1d(2, 4, 3, 2).double()(x(1, 2, 3), [6])",
        "ConvTranspose1d(2, 4, 3, 2).double()(x(1, 2, 3), [4, 7])",
        "CircularPad1d(1)(x(3))",
        "LPPool1d(0, 2)",
        "FractionalMaxPool2d(2)",
        "FractionalMaxPool2d(2, 2, 0.5)",
        "FractionalMaxPool3d(2, output_ratio=2)",
        "FractionalMaxPool2d(2, 4)(x(1, 4, 4))",
        "FractionalMaxPool2d(2, 2, _random_samples=unit(1, 3, 2))(x(1, 4, 4))",
        "Upsample()(x(1, 1, 2))",
        "BatchNorm1d(3)(x(3))",
        "BatchNorm2d(3)(x(2, 3, 4))",
        "BatchNorm1d(3).double()(x(1, 3))",
        "BatchNorm1d(3).double()(x(2, 4))",
        "InstanceNorm2d(3)(x(3, 4))",
        "InstanceNorm1d(3, affine=True)(x(2, 2, 2))",
        "GroupNorm(3, 4)",
        "LayerNorm(3).double()(x(4))",
        "MSELoss(reduction='most')(x(2), x(2))",
        "MultiMarginLoss(3)",
        "MultiMarginLoss(weight=x(2, 2))",
        "TripletMarginLoss(0)",
        "TripletMarginWithDistanceLoss(margin=-1)",
        "LinearCrossEntropyLoss(3, 4, label_smoothing=2)",
        "LinearCrossEntropyLoss(3, 4, weight=x(2))",
        "LinearCrossEntropyLoss(3, 4).double()(x(2, 4, 3), ids(4, 2, 4))",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2, 9])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [3, 2])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2.5])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2]).double()(x(2, 8), t([0, 9]))",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2]).double()(x(2, 8), t([0]))",
        "RNNBase('TRANSFORMER', 1, 1)",
        "RNN(2, 3, nonlinearity='gelu')",
        "GRU(2, 3, proj_size=1)",
        "LSTM(2, 3, proj_size=3)",
        "LSTM(2, 3, dropout=True)",
        "LSTM(2, 3, dropout=1.5)",
        "LSTM(2, 0)",
        "LSTM(2, 3, 0)",
        "LSTM(2.0, 3)",
        "LSTM(2, 3, 1, 1)",
        "GRU(2, 3)(x(4, 1, 2))",
        "GRU(2, 3).double()(x(2))",
        "GRU(2, 3).double()(x(4, 1, 3))",
        "GRU(2, 3).double()(x(0, 1, 2))",
        "GRU(2, 3).double()(x(4, 2, 2), x(1, 1, 3))",
        "GRU(2, 3).double()(x(4, 1, 2), x(1, 3))",
        "GRU(2, 3).double()(x(4, 2), x(1, 1, 3))",
        "GRU(2, 3).double()(pack_sequence([x(4)]))",
        "LSTM(2, 3).double()(x(4, 2, 2), (x(1, 2, 3), x(1, 2, 1)))",
        "LSTM(2, 3).double()(x(4, 1, 2), x(2, 1, 1, 3))",
        "RNNCell(2, 3, True, 'gelu').double()(x(2))",
        "GRUCell(2, 3).double()(x(1, 1, 2))",
        "GRUCell(2, 3).double()(x(2, 2), x(2, 2, 3))",
        "GRUCell(2, 3).double()(x(2, 2), x(1, 3))",
        "LSTMCell(2, 3).double()(x(2, 2), (x(2, 3), x(3)))",
        "LSTMCell(2, 3).double()(x(2, 2), (x(2, 3),) * 3)",
        "pack_padded_sequence(x(2, 2), [1, 2])",
        "pack_padded_sequence(x(2, 2), [2, 0])",
        "pack_padded_sequence(x(2, 2), [2])",
        "pack_padded_sequence(x(2, 0), [])",
        "pad_packed_sequence(pack_sequence([x(2)]), total_length=1)",
        "pad_sequence([])",
        "pad_sequence(3)",
        "pad_sequence([[1]])",
        "pad_sequence([x(2)], padding_side='both')",
        "pad_sequence([x(2, 2), x(1, 3)])",
        "PackedSequence(x(2))",
        "PackedSequence(x(2), t([2], device='meta'))",
        "MultiheadAttention(5, 2)",
        "MultiheadAttention(0, 2)",
        "MultiheadAttention(4, 2).double()(*[x(3, 2, 6)] * 3, None, False)",
        "MultiheadAttention(4, 2).double()(*[x(3, 2, 4)] * 3, None, False, is_causal=True)",
        "MultiheadAttention(4, 2).double()(*[x(3, 2, 4)] * 3, None, False, causal(2))",
        "MultiheadAttention(4, 2).double()(*[x(3, 2, 4)] * 3, None, False, ids(2, 3, 3))",
        "MultiheadAttention(4, 2).double()(*[x(3, 2, 4)] * 3, x(3, 2), False)",
        "TransformerEncoderLayer(4, 2, activation='tanh')",
        "Transformer(4, 2, 1, 1, 6)(x(3, 2, 4), x(3, 1, 4))",
        "Transformer(4, 2, 1, 1, 6)(x(3, 2, 4), x(3, 2, 5))",
    ],
)
def test_bad_input_raises_the_same_type(source):
    with pytest.raises((AssertionError, IndexError, RuntimeError, TypeError, ValueError)) as theirs:
        evaluate(torch, source)
    with pytest.raises(theirs.type):
        evaluate(eagerly, source)


@pytest.mark.parametrize(
    "source",
    [
        PACKED,
        f"{PACKED}.long()",
        f"pad_packed_sequence({PACKED})",
        f"pad_packed_sequence({PACKED}, True, -1.0, 7)",
        f"unpack_sequence({PACKED})",
        "pack_padded_sequence(x(3, 6), t([4, 4, 1]), batch_first=True)",
        "pack_sequence([x(1, 2), x(3, 2), x(2, 2)], False)",
        "pad_sequence([x(1, 2), x(3, 2), x(0, 2)])",
        "pad_sequence([x(1), x(3)], True, 7.0, 'left')",
        "pad_sequence((ids(9, 2), ids(9, 3)), padding_value=-100)",
        "pad_sequence([t([True]), t([True, True])])",
        "pad_sequence(x(2, 3))",
        "unpad_sequence(x(3, 2, 2) * 2, t([1, 3]))",
        "invert_permutation(t([2, 0, 3, 1]))",
        "PackedSequence(x(3), t([2, 1]), t([1, 0]))",
        "Transformer.generate_square_subsequent_mask(3)",
        "[[x.shape[0] for x in weights] for weights in LSTM(3, 4, 2, bidirectional=True, proj_size=2).all_weights]",
        "GRU(3, 4).flatten_parameters()",
        "modules.utils._pair(3), modules.utils._triple([1, 2, 3]), modules.utils._ntuple(5)(None)",
    ],
)
def test_helpers(source):
    assert_same(*on_both(source))


def test_padding_and_packing_pass_gradients():
    def gradients(library):
        rnn = library.nn.utils.rnn
        sequences = evaluate(library, "[x(2, 3), x(4, 3), x(1, 3)]")
        backward(library, rnn.pad_packed_sequence(rnn.pack_sequence(sequences, enforce_sorted=False)))
        return [sequence.grad for sequence in sequences]

    assert_same(gradients(eagerly), gradients(torch))


@pytest.mark.parametrize("method", ["log_prob", "predict"])
def test_adaptive_softmax_over_all_classes(method):
    ours, theirs = with_same_state("AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], 2.0)")
    our_rows, their_rows = on_both("x(30, 8)")
    assert_same(getattr(ours, method)(our_rows), getattr(theirs, method)(their_rows))


def test_a_wrapper_prefix_is_stripped_from_a_state_dict():
    def stripped(library):
        state = evaluate(
            library, "ModuleDict({'module': Sequential(BatchNorm1d(2)), 'modules2': Linear(1, 1)})"
        ).state_dict()
        library.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
        return list(state), dict(state._metadata)

    assert stripped(eagerly) == stripped(torch)
