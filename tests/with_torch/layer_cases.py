"""Layers and their calls, as source that runs on either library. `evaluate` defines the names that it uses."""

import functools

import numpy as np

AXES = {1: "7", 2: "7, 6", 3: "5, 6, 4"}


@functools.cache
def public_names(library):
    return {name: getattr(module, name) for module in (library.nn.utils.rnn, library.nn) for name in dir(module)}


def evaluate(library, source):
    """Every evaluation of one source draws the same values."""
    random = np.random.default_rng(0)

    leaves = []

    def leaf(values):
        leaves.append(library.tensor(np.asarray(values), requires_grad=True))
        return leaves[-1]

    names = {
        "t": library.tensor,
        "x": lambda *shape: leaf(2 * random.standard_normal(shape)),
        "unit": lambda *shape: library.tensor(random.uniform(0.05, 0.95, shape)),
        "p": lambda *shape: leaf(random.uniform(0.05, 0.95, shape)),
        "ids": lambda limit, *shape: library.tensor(random.integers(limit, size=shape)),
        "signs": lambda *shape: library.tensor(random.choice([-1.0, 1.0], shape)),
        "causal": lambda size: library.ones(size, size, dtype=library.bool).triu(1),
        "padded": lambda size, *lengths: library.arange(size) >= library.tensor(lengths)[:, None],
        "call": lambda *args, **kwargs: (args, kwargs, leaves),
        "F": library.nn.functional,
        "lib": library,
    }
    return eval(source, public_names(library) | names)


def each(layers, *calls):
    return [(layer.strip(), call) for layer in layers.split(";") for call in calls]


def each_rank(layers, *calls, ranks=(1, 2, 3)):
    """`#` stands for the number of spatial dimensions, and `...` for their sizes."""
    return [
        case
        for rank in ranks
        for case in each(layers.replace("#", str(rank)), *(call.replace("...", AXES[rank]) for call in calls))
    ]


def each_reduction(layers, *calls):
    """`#` stands for the argument that chooses the reduction."""
    choices = ["", "reduction='sum'", "reduction='none'"]
    return [case for choice in choices for case in each(layers.replace("#", choice).replace(", )", ")"), *calls)]


POINTWISE = each(
    """Identity(1, a=2); ReLU(); ReLU(True); ReLU6(); ReLU6(True); SELU(); SELU(True); SiLU(); SiLU(True); Mish();
    Mish(True); Hardsigmoid(); Hardsigmoid(True); Hardswish(); Hardswish(True); ELU(); ELU(0.5, True); CELU();
    CELU(0.5, True); LeakyReLU(); LeakyReLU(0.2, True); RReLU(0.2, 0.2); RReLU(0.3, 0.3, True); Threshold(0.5, 3.0);
    Threshold(1, 2, True); Hardtanh(); Hardtanh(-2, 3, True); Hardtanh(min_value=-2, max_value=0.5); Tanh(); Sigmoid();
    LogSigmoid(); Softsign(); Tanhshrink(); GELU(); GELU('tanh'); Softplus(); Softplus(2, 3); Hardshrink();
    Hardshrink(1); Softshrink(); Softshrink(1); PReLU(); PReLU(4, 0.5); GLU(); GLU(1); Softmax(); Softmax(-1);
    Softmin(); Softmin(1); LogSoftmax(); LogSoftmax(1); Softmax2d(); Dropout(0); Dropout(1); Dropout(1, True);
    Dropout1d(1); AlphaDropout(1); FeatureAlphaDropout(1, True); Flatten(); Flatten(0, 1); Unflatten(1, (2, 2));
    Unflatten(-1, [-1, 3]); Linear(6, 2); Linear(6, 2, False); Linear(6, 0)""",
    "x(3, 4, 6) * 2",
)
TABLES = [
    *each("Bilinear(3, 4, 2); Bilinear(3, 4, 2, False)", "x(5, 3), x(5, 4)"),
    *each(
        "CosineSimilarity(); CosineSimilarity(0, 9.0); PairwiseDistance(); PairwiseDistance(1, 0.1, True)",
        "x(3, 4), x(3, 4)",
    ),
    *each(
        """Embedding(5, 3); Embedding(5, 3, 0); Embedding(5, 3, -2, 0.5, 1.0, True); Embedding(5, 3, max_norm=0.5);
        Embedding(5, 3, scale_grad_by_freq=True); Embedding(5, 3, _weight=unit(5, 3)); Embedding(5, 3, _freeze=True);
        Embedding.from_pretrained(unit(5, 3)); Embedding.from_pretrained(unit(5, 3), False, 1, 0.5, 1.0, True);
        EmbeddingBag(5, 3); EmbeddingBag(5, 3, 0.5, 1.0, mode='max', padding_idx=-1);
        EmbeddingBag.from_pretrained(unit(5, 3));
        EmbeddingBag.from_pretrained(unit(5, 3), False, 0.5, padding_idx=1)""",
        "ids(5, 4, 6)",
    ),
    *each("EmbeddingBag(5, 3, mode='sum', include_last_offset=True)", "ids(5, 6), t([0, 2, 2, 6]), x(6)"),
]
SPATIAL = [
    *each_rank(
        """Conv#d(4, 2, 3); Conv#d(4, 2, 2, 2, 1, 2, 2, False); Conv#d(4, 2, 2, padding='same');
        Conv#d(4, 2, 3, padding='valid', padding_mode='circular'); Conv#d(4, 2, 3, 2, 2, padding_mode='reflect');
        Conv#d(4, 2, 2, padding='same', dilation=3, padding_mode='replicate'); ConvTranspose#d(4, 2, 2);
        ConvTranspose#d(4, 6, 3, 2, 1, 1, 2, False, 2); MaxPool#d(2); MaxPool#d(2, 2, 1, 2, True, True); AvgPool#d(2);
        AvgPool#d(3, 2, 1, True, False); LPPool#d(2, 2); LPPool#d(4, 3, 2, True); AdaptiveAvgPool#d(3);
        AdaptiveMaxPool#d(3); AdaptiveMaxPool#d(2, True); CircularPad#d(1); ReflectionPad#d(2); ReplicationPad#d(1);
        ConstantPad#d(1, 2.5); ZeroPad#d(1); ZeroPad#d((2, -1)); InstanceNorm#d(4);
        InstanceNorm#d(4, 0.1, 0.3, True, True); InstanceNorm#d(4, momentum=None, track_running_stats=True)""",
        "x(2, 4, ...)",
        "x(4, ...)",
    ),
    *each_rank(
        """BatchNorm#d(4); BatchNorm#d(4, 0.1, None); BatchNorm#d(4, momentum=0.3, affine=False);
        BatchNorm#d(4, track_running_stats=False, bias=False); GroupNorm(2, 4); Upsample(scale_factor=2);
        Dropout#d(1)""",
        "x(2, 4, ...)",
    ),
    *each_rank("FractionalMaxPool#d(2, 2, None, True, unit(2, 4, #))", "x(2, 4, ...)", ranks=(2, 3)),
    *each_rank("FractionalMaxPool#d(2, output_ratio=0.7, _random_samples=unit(1, 4, #))", "x(4, ...)", ranks=(2, 3)),
    *each(
        """Conv2d(4, 2, (2, 3), (1, 2), (2, 0), padding_mode='circular'); AvgPool2d((2, 3), divisor_override=2);
        Conv2d(4, 2, (2, 3), padding='same', padding_mode='reflect'); AdaptiveAvgPool2d((None, 2));
        ReflectionPad2d((1, 0, 2, 3)); PixelShuffle(2); PixelUnshuffle(2); ChannelShuffle(2); Unfold(2);
        Unfold((2, 3), 2, 1, 3); Upsample((5, 9), mode='bicubic', align_corners=True); UpsamplingNearest2d(3);
        Upsample(scale_factor=(1.3, 2), mode='bilinear', recompute_scale_factor=True); UpsamplingBilinear2d(None, 2);
        GroupNorm(2, 4, 0.1, False); GroupNorm(1, 4, bias=False); LayerNorm(6); LayerNorm([8, 6], 0.1, bias=False);
        LayerNorm(6, elementwise_affine=False); RMSNorm(6); RMSNorm((8, 6), 0.1, False); LocalResponseNorm(2);
        LocalResponseNorm(3, 0.5, 0.6, 2); InstanceNorm2d(9)""",
        "x(2, 4, 8, 6)",
    ),
    *each("BatchNorm1d(4)", "x(3, 4)"),
    *each("Fold((4, 5), 2); Fold((5, 7), 2, 2, 1, 2)", "x(2, 8, 12)"),
    *each("ConvTranspose2d(2, 3, 3, (2, 3), 1, dilation=2)", "x(1, 2, 3, 4), [8, 14]", "x(2, 3, 4), (3, 7, 13)"),
    *each("MaxUnpool1d(2)", "x(1, 1, 2), t([[[1, 2]]])", "x(1, 1, 2), t([[[1, 2]]]), [5]"),
    *each("MaxUnpool2d(3, 2, 1)", "x(1, 1, 2), t([[[2, 0]]])"),
    *each("MaxUnpool3d(2)", "x(1, 1, 1, 2), t([[[[9, 2]]]])"),
]
LOSSES = [
    *each_reduction(
        """L1Loss(#); MSELoss(#); SmoothL1Loss(beta=0.5, #); HuberLoss(delta=0.5, #); BCEWithLogitsLoss(#);
        BCEWithLogitsLoss(unit(4), pos_weight=unit(4), #); KLDivLoss(#); KLDivLoss(log_target=True, #);
        PoissonNLLLoss(#); MultiLabelSoftMarginLoss(unit(4), #); CrossEntropyLoss(#)""",
        "x(3, 4), unit(3, 4)",
    ),
    *each_reduction("BCELoss(unit(4), #); PoissonNLLLoss(False, True, eps=0.1, #)", "p(3, 4), unit(3, 4) * 1.05"),
    *each_reduction(
        """NLLLoss(#); NLLLoss(unit(4), ignore_index=1, #); NLLLoss2d(#); CrossEntropyLoss(#); MultiMarginLoss(#);
        CrossEntropyLoss(unit(4), ignore_index=2, label_smoothing=0.1, #); MultiMarginLoss(2, 0.5, unit(4), #);
        LinearCrossEntropyLoss(4, 5, #); LinearCrossEntropyLoss(4, 5, weight=unit(5), ignore_index=1, #)""",
        "x(6, 4), ids(4, 6)",
    ),
    *each("LinearCrossEntropyLoss(4, 3, out_features=(2,), bias=True, label_smoothing=0.1)", "x(5, 4), ids(3, 5, 2)"),
    *each_reduction("SoftMarginLoss(#); HingeEmbeddingLoss(#); HingeEmbeddingLoss(2, #)", "x(3, 4), signs(3, 4)"),
    *each_reduction("MultiLabelMarginLoss(#)", "x(2, 4), t([[3, 0, -1, 1], [2, -1, 0, 0]])"),
    *each_reduction("CosineEmbeddingLoss(#); CosineEmbeddingLoss(-0.5, #)", "x(5, 4), x(5, 4), signs(5)"),
    *each_reduction("MarginRankingLoss(#); MarginRankingLoss(2, #)", "x(5), x(5), signs(5)"),
    *each_reduction(
        """TripletMarginLoss(#); TripletMarginLoss(2, 1, 0.1, True, #); TripletMarginWithDistanceLoss(#);
        TripletMarginWithDistanceLoss(distance_function=CosineSimilarity(), margin=2, swap=True, #)""",
        "x(5, 3), x(5, 3), x(5, 3)",
    ),
    *each_reduction("GaussianNLLLoss(#); GaussianNLLLoss(full=True, eps=0.5, #)", "x(3, 4), x(3, 4), p(3, 4)"),
    *each_reduction(
        "CTCLoss(#); CTCLoss(3, zero_infinity=True, #)", "x(6, 2, 4).log_softmax(2), ids(2, 2, 3) + 1, (6, 5), (3, 2)"
    ),
    *each(
        "MSELoss(False); MSELoss(True, reduction='none'); L1Loss(reduce=False); L1Loss(None, True, 'sum')", "x(3), x(3)"
    ),
    *each("NLLLoss(None, False, 1); CrossEntropyLoss(None, True, 1, False)", "x(6, 4), ids(4, 6)"),
    *each("AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], 2.0, True)", "x(7, 8), ids(9, 7)", "x(8), t(1)", "x(8), t(8)"),
]
PACKED = "pack_padded_sequence(x(5, 4, 3), [2, 5, 1, 2], enforce_sorted=False)"
RECURRENT = [
    *each(
        """RNN(3, 4); RNN(3, 4, 2, 'relu', False, True, 0, True); GRU(3, 4); GRU(3, 4, 2, False, True, 0, True);
        LSTM(3, 4); LSTM(3, 4, 2, False, True, 0, True, 2); LSTM(3, 4, 3, dropout=1); GRU(3, 4, 2, dropout=1.0)""",
        "x(5, 2, 3)",
        "x(5, 3)",
        "x(2, 2, 3)[:1, :1]",
        PACKED,
        "pack_sequence([x(3, 3), x(2, 3)])",
    ),
    *each(
        "RNN(3, 4, 2, bidirectional=True); GRU(3, 4, 2, bidirectional=True)",
        "x(5, 2, 3), x(4, 2, 4)",
        "x(5, 3), x(4, 4)",
        f"{PACKED}, x(4, 4, 4)",
    ),
    *each(
        "LSTM(3, 4, 2, bidirectional=True, batch_first=True, proj_size=2)",
        "x(3, 5, 3), (x(4, 3, 2), x(4, 3, 4))",
        "x(5, 3), [x(4, 2), x(4, 4)]",
        f"{PACKED}, (x(4, 4, 2), x(4, 4, 4))",
    ),
    *each("RNN(3, 4); GRU(3, 4); LSTM(3, 4)", "x(5, 0, 3)"),
    *each(
        "RNNCell(3, 4); RNNCell(3, 4, False, 'relu'); GRUCell(3, 4); GRUCell(3, 4, False)",
        "x(2, 3)",
        "x(3)",
        "x(2, 3), x(2, 4)",
        "x(3), x(4)",
    ),
    *each(
        "LSTMCell(3, 4); LSTMCell(3, 4, False)", "x(2, 3)", "x(3)", "x(2, 3), (x(2, 4), x(2, 4))", "x(3), (x(4), x(4))"
    ),
]
SELF = "*[x(3, 3, 4)] * 3"
ENCODER = "TransformerEncoderLayer(4, 2, 6, 0"
DECODER = "TransformerDecoderLayer(4, 2, 6, 0"
ATTENTION = [
    *each(
        """MultiheadAttention(4, 2); MultiheadAttention(4, 2, bias=False, batch_first=True);
        MultiheadAttention(4, 2, add_bias_kv=True); MultiheadAttention(4, 1, add_zero_attn=True)""",
        SELF,
        "*[x(2, 5, 4)] * 3, need_weights=False",
        "*[x(5, 4)] * 3, need_weights=False",
        f"{SELF}, padded(3, 3, 1, 2), False",
        f"{SELF}, None, False, causal(3)",
        f"{SELF}, None, False, causal(3), is_causal=True",
        f"{SELF}, padded(3, 3, 1, 2), False, causal(3), is_causal=True",
        f"{SELF}, x(3, 3), True, x(3, 3), False",
        "x(5, 4), x(3, 4), x(3, 4), t([False, True, False])",
    ),
    *each("MultiheadAttention(4, 2, 1.0)", SELF, f"{SELF}, need_weights=False"),
    *each("MultiheadAttention(4, 2, batch_first=True)", "*[x(2, 5, 4)] * 3, x(2, 5), False, x(4, 5, 5)"),
    *each("MultiheadAttention(4, 2)", "*[x(5, 2, 4)] * 3, x(2, 5), False, x(4, 5, 5)"),
    *each("MultiheadAttention(4, 2, kdim=3, vdim=5, batch_first=True)", "x(2, 6, 4), x(2, 3, 3), x(2, 3, 5)"),
    *each(
        f"""{ENCODER}); {ENCODER}, 'gelu', 0.1, True, True, False); {ENCODER}, Tanh());
        TransformerEncoder({ENCODER}), 2); TransformerEncoder({ENCODER}, batch_first=True), 2, LayerNorm(4), False);
        TransformerEncoderLayer(4, 2, 6, 1.0)""",
        "x(5, 2, 4)",
        "x(3, 4), causal(3)",
        "x(3, 3, 4), ~causal(3).T | causal(3).flip(0), padded(3, 3, 3, 3)",
        "x(3, 3, 4), causal(3), padded(3, 3, 1, 2), True",
    ),
    *each(
        f"{DECODER}); {DECODER}, F.gelu, 0.1, True, True, False); TransformerDecoder({DECODER}), 2, LayerNorm(4))",
        "x(5, 4), x(3, 4)",
        "x(3, 3, 4), x(3, 3, 4), causal(3)",
        "x(3, 3, 4), x(3, 3, 4), x(3, 3), causal(3), x(3, 3), padded(3, 3, 1, 2), False, True",
    ),
    *each(
        "Transformer(4, 2, 1, 2, 6, 0)",
        "x(5, 2, 4), x(3, 2, 4), x(5, 5), causal(3), x(3, 5), x(2, 5), padded(3, 3, 2), x(2, 5)",
    ),
    *each("Transformer(4, 2, 2, 1, 6, 0, 'gelu', None, None, 0.1, True, True, False)", "x(2, 5, 4), x(2, 3, 4)"),
    *each(f"Transformer(4, 2, 1, 1, 6, 0, custom_encoder=TransformerEncoder({ENCODER}), 2))", "x(5, 4), x(3, 4)"),
]
CASES = POINTWISE + TABLES + SPATIAL + LOSSES + RECURRENT + ATTENTION
