"""What samples cannot show of scaled_dot_product_attention, and multi_head_attention_forward."""

import numpy as np
import pytest
from arrays import assert_close, to_numpy, to_tensor
from finite_differences import check_gradients
from references import attention as reference

import eagerly
from eagerly import _C_ops
from eagerly.nn import functional
from eagerly.nn.functional import scaled_dot_product_attention as attention

CLOSE = (1e-12, 1e-12)


def uniform(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def as_tensor(values):
    return to_tensor(values, "bool" if values.dtype == bool else "float64")


@pytest.mark.parametrize("mask", [[[False, False], [True, False]], [[-np.inf, -np.inf], [0.0, -np.inf]]])
def test_a_fully_masked_row_gives_zeros_and_finite_gradients(mask, kernels):
    tensors = [as_tensor(uniform(2, 3, seed=seed)).requires_grad_() for seed in range(3)]
    output = attention(*tensors, as_tensor(np.array(mask)))
    assert output.tolist() == [[0, 0, 0], tensors[2][0].tolist()]
    for create_graph in (True, False):
        of_query, of_key, of_value = eagerly.autograd.grad(output.sum(), tensors, create_graph=create_graph)
        assert_close(to_numpy(eagerly.cat([of_query, of_key])), np.zeros((4, 3)), *CLOSE)
        assert_close(to_numpy(of_value), np.array([[1.0] * 3, [0.0] * 3]), *CLOSE)


def test_a_row_masked_by_the_lowest_number_is_uniform_in_both_directions(kernels):
    value = eagerly.arange(4.0).view(4, 1).requires_grad_()
    output = attention(eagerly.ones(1, 2), eagerly.ones(4, 2), value, eagerly.full((1, 4), -3.4e38))
    output.backward()
    assert (output.item(), value.grad.flatten().tolist()) == (1.5, [0.25] * 4)


def test_dropout_takes_the_mask_that_dropout_of_the_weights_would(kernels):
    query, key, value = (as_tensor(uniform(2, 3, 5, 4, seed=seed)) for seed in range(3))
    eagerly.manual_seed(4)
    expected = functional.dropout((query @ key.transpose(2, 3) / 2).softmax(-1), 0.4) @ value, eagerly.rand(1)
    eagerly.manual_seed(4)
    assert_close(to_numpy(attention(query, key, value, dropout_p=0.4)), to_numpy(expected[0]), *CLOSE)
    assert eagerly.equal(eagerly.rand(1), expected[1])


def test_heads_that_were_split_from_a_projection_merge_without_a_copy(kernels):
    values = uniform(2, 5, 3, 4)
    heads = as_tensor(values).transpose(1, 2)
    merged = attention(heads, heads, heads).transpose(1, 2)
    assert merged.is_contiguous()
    assert_close(to_numpy(merged), reference.attention(*[values.swapaxes(1, 2)] * 3).swapaxes(1, 2), *CLOSE)


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("at least 2 dimensional", lambda x: attention(x[0, 0], x, x)),
        ("same dtype", lambda x: attention(x, x, x.double())),
        ("same last size", lambda x: attention(x, x[..., :2], x)),
        ("3 keys, but 2 values", lambda x: attention(x, x, x[:, :2])),
        ("broadcast|must match", lambda x: attention(x, x[:2], x[:2])),
        ("must divide", lambda x: attention(x, x[:4], x[:4], enable_gqa=True)),
        ("is_causal", lambda x: attention(x, x, x, x[0, :, :3], is_causal=True)),
        ("does not broadcast", lambda x: attention(x, x, x, x)),
        ("does not broadcast", lambda x: attention(x, x, x, eagerly.ones(2, 6, 3, 3))),
        ("must be bool", lambda x: attention(x, x, x, x[0, :, :3].long())),
        ("between 0 and 1", lambda x: attention(x, x, x, dropout_p=1.5)),
        ("do not match", lambda x: _C_ops._attention(x[None], x[None], x[None, :3], None, 1, False, False, 0, 0, 0)),
        (
            "result of shape",
            lambda x: _C_ops._attention_backward(*[x[None]] * 4, None, 1, True, True, 0, 0, 0, x, x, x),
        ),
        (
            "result of shape",
            lambda x: _C_ops._attention_mask_backward(x, *[x[None]] * 3, x[0, 0, 0], 1, True, True, 0, 0, 0),
        ),
    ],
)
def test_bad_arguments_raise(cause, call):
    with pytest.raises(RuntimeError, match=cause):
        call(eagerly.ones(6, 3, 4))


SIZE, HEADS, BATCH, QUERIES, KEYS = 6, 2, 3, 4, 5
LAYER = {
    "query": uniform(QUERIES, BATCH, SIZE),
    "key": uniform(KEYS, BATCH, SIZE),
    "value": uniform(KEYS, BATCH, SIZE, seed=1),
    "embed_dim_to_check": SIZE,
    "num_heads": HEADS,
    "in_proj_weight": uniform(3 * SIZE, SIZE),
    "in_proj_bias": uniform(3 * SIZE),
    "bias_k": None,
    "bias_v": None,
    "add_zero_attn": False,
    "dropout_p": 0.0,
    "out_proj_weight": uniform(SIZE, SIZE),
    "out_proj_bias": uniform(SIZE),
}
LATER = ~np.tri(QUERIES, KEYS, dtype=bool)


def multi_head(**options):
    converted = {id(x): as_tensor(x) for x in (LAYER | options).values() if isinstance(x, np.ndarray)}
    return functional.multi_head_attention_forward(**{k: converted.get(id(x), x) for k, x in (LAYER | options).items()})


def expected_multi_head(**options):
    """The output and the weights, one head of one member of the batch at a time."""
    given = LAYER | options
    matrices = [
        given.get(f"{name}_proj_weight", w) for name, w in zip("qkv", np.split(LAYER["in_proj_weight"], 3), strict=True)
    ]
    inputs = zip(("query", "key", "value"), matrices, np.split(given["in_proj_bias"], 3), strict=True)
    query, *memories = (given[name] @ matrix.T + bias for name, matrix, bias in inputs)
    outputs, weights = np.zeros(query.shape), []
    for place, (member, head) in enumerate(np.ndindex(BATCH, HEADS)):
        own = np.s_[head * SIZE // HEADS : (head + 1) * SIZE // HEADS]
        key, value = (
            np.concatenate(
                [given[f"static_{name}"][place] if f"static_{name}" in given else memory[:, member, own]]
                + ([] if given["bias_k"] is None else [given[f"bias_{name}"][0, :, own]])
                + [np.zeros((1, SIZE // HEADS))] * given["add_zero_attn"]
            )
            for name, memory in zip("kv", memories, strict=True)
        )
        total = np.zeros((len(query), len(key)))
        for mask, part in ((given.get("attn_mask"), place), (given.get("key_padding_mask"), member)):
            if mask is not None:
                mask = mask if mask.shape == (QUERIES, KEYS) else mask[part]
                total[:, : mask.shape[-1]] += np.where(mask, -np.inf, 0) if mask.dtype == bool else mask
        weights.append(reference.attention(query[:, member, own], key, np.eye(len(key)), total))
        outputs[:, member, own] = weights[-1] @ value
    return outputs @ given["out_proj_weight"].T + given["out_proj_bias"], np.stack(np.split(np.stack(weights), BATCH))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"key": LAYER["query"], "value": LAYER["query"]},
        {"attn_mask": LATER, "is_causal": True},
        {"attn_mask": LATER, "is_causal": True, "key_padding_mask": uniform(BATCH, KEYS)},
        {"attn_mask": uniform(BATCH * HEADS, QUERIES, KEYS), "add_zero_attn": True},
        {"key_padding_mask": uniform(BATCH, KEYS) > 0, "bias_k": uniform(1, 1, SIZE), "bias_v": -uniform(1, 1, SIZE)},
        {"static_k": uniform(BATCH * HEADS, 2, 3), "static_v": uniform(BATCH * HEADS, 2, 3, seed=1)},
        {"dropout_p": 0.5, "training": False},
        {"use_separate_proj_weight": True, "in_proj_weight": None, "key": uniform(KEYS, BATCH, 2)}
        | {
            "q_proj_weight": uniform(6, 6, seed=1),
            "k_proj_weight": uniform(6, 2),
            "v_proj_weight": uniform(6, 6, seed=2),
        },
    ],
)
def test_multi_head_attention(options):
    output, weights = expected_multi_head(**options)
    for choice, expected in (({}, weights.mean(1)), ({"average_attn_weights": False}, weights)):
        for actual, wanted in zip(multi_head(**options, **choice), (output, expected), strict=True):
            assert_close(to_numpy(actual), wanted, *CLOSE)
    fused, none = multi_head(**options, need_weights=False)
    assert_close(to_numpy(fused), output, *CLOSE)
    assert none is None


def test_multi_head_attention_without_a_batch():
    padding = uniform(BATCH, KEYS) > 0.5
    output, weights = expected_multi_head(key_padding_mask=padding)
    actual = multi_head(**{name: LAYER[name][:, 1] for name in ("query", "key", "value")}, key_padding_mask=padding[1])
    assert_close(to_numpy(actual[0]), output[:, 1], *CLOSE)
    assert_close(to_numpy(actual[1]), weights[1].mean(0), *CLOSE)


@pytest.mark.parametrize("need_weights", [False, True])
def test_the_gradients_of_multi_head_attention_with_dropout(need_weights):
    def function(inputs):
        eagerly.manual_seed(0)
        x, weight = inputs
        return multi_head(query=x, key=x, value=x, in_proj_weight=weight, dropout_p=0.3, need_weights=need_weights)[:1]

    check_gradients(function, [LAYER["query"], LAYER["in_proj_weight"]])


@pytest.mark.parametrize(
    ("error", "cause", "options"),
    [
        (AssertionError, "embedding dimension of 7", {"embed_dim_to_check": 7}),
        (AssertionError, "not divisible", {"num_heads": 4}),
        (AssertionError, "to be 3-D", {"key": LAYER["key"][0]}),
        (AssertionError, "key_padding_mask", {"key_padding_mask": uniform(KEYS, BATCH)}),
        (AssertionError, "both be given", {"bias_k": uniform(1, 1, SIZE)}),
        (AssertionError, "q_proj_weight is None", {"use_separate_proj_weight": True}),
        (RuntimeError, "shape of the 2D attn_mask", {"attn_mask": LATER.T}),
        (RuntimeError, "needs attn_mask", {"is_causal": True}),
        (RuntimeError, "batch of 1", {"query": LAYER["query"][:, :1]}),
    ],
)
def test_multi_head_attention_checks_its_arguments(error, cause, options):
    with pytest.raises(error, match=cause):
        multi_head(**options)
