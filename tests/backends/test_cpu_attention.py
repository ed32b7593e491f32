"""The attention kernels, at sizes that reach several blocks, the edges of their tiles, and threads."""

import numpy as np
import pytest
from fused import assert_independent_of_threads, check_against_composite, normal

import eagerly
from eagerly import bfloat16, float16, float32, float64
from eagerly.nn.functional import scaled_dot_product_attention

each_dtype = pytest.mark.parametrize("dtype", [float32, float64, bfloat16, float16])


def operands(queries, keys, size=16, value_size=16, heads=2, shared_heads=2, dtype=float32):
    return (
        normal(2, heads, queries, size, dtype=dtype),
        normal(2, shared_heads, keys, size, dtype=dtype, seed=1),
        normal(2, shared_heads, keys, value_size, dtype=dtype, seed=2),
    )


def attention(**options):
    def seeded(*tensors):
        eagerly.manual_seed(3)
        return scaled_dot_product_attention(*tensors, **options)

    return seeded


@pytest.mark.parametrize("dtype", [float32, float64])
def test_every_edge_of_a_tile(dtype):
    for n in range(1, 20):
        tensors = operands(n, 40 - 2 * n + n % 2, 1 + 7 * n % 23, 1 + 29 * n % 137, dtype=dtype)
        check_against_composite(attention(is_causal=n % 3 == 0), *tensors)


@each_dtype
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(("queries", "keys"), [(290, 290), (101, 530), (300, 97), (1, 600), (3, 300)])
def test_several_blocks(queries, keys, is_causal, dtype):
    check_against_composite(
        attention(is_causal=is_causal), *operands(queries, keys, heads=1, shared_heads=1, dtype=dtype)
    )


@pytest.mark.parametrize("queries", [1, 53])
@pytest.mark.parametrize("heads", [4, 12])
def test_groups_of_heads_with_dropout_and_a_mask_for_each(queries, heads):
    tensors = operands(queries, 261, heads=heads)
    check_against_composite(attention(enable_gqa=True, dropout_p=0.3), *tensors, normal(heads, queries, 261))


@each_dtype
@pytest.mark.parametrize("shape", [(30, 270), (2, 1, 1, 270), (2, 30, 1), ()])
def test_masks_that_broadcast(shape, dtype):
    tensors = operands(30, 270, dtype=dtype)
    check_against_composite(attention(attn_mask=normal(*shape) > -0.5), *tensors)
    check_against_composite(attention(attn_mask=normal(*shape, 2)[..., 0]), *tensors)


def test_rows_whose_first_or_only_blocks_are_masked():
    mask = eagerly.ones(30, 600, dtype=eagerly.bool)
    mask[::2, :520] = False
    mask[1::4, 100:] = False
    mask[4] = False
    check_against_composite(attention(attn_mask=mask), *operands(30, 600))


def test_peaks_that_keep_growing_and_scores_far_from_zero():
    ramp = eagerly.arange(600.0) / 4
    check_against_composite(
        attention(attn_mask=eagerly.stack([ramp, -ramp, ramp - 150] * 3)), *operands(9, 600), slack=4
    )


@each_dtype
def test_strided_heads(dtype):
    def from_one_projection(projected):
        heads = (part.view(2, 70, 3, 16).transpose(1, 2) for part in projected.split(48, -1))
        return scaled_dot_product_attention(*heads, is_causal=True)

    check_against_composite(from_one_projection, normal(2, 70, 144, dtype=dtype))
    for queries in (2, 31):
        tensors = operands(queries, 45, dtype=dtype)
        check_against_composite(attention(), *(x.transpose(2, 3).contiguous().transpose(2, 3) for x in tensors))
        check_against_composite(attention(), tensors[0], tensors[1][:1], tensors[2][:, :1])


def test_results_do_not_depend_on_the_threads():
    assert_independent_of_threads(attention(is_causal=True, dropout_p=0.1), *operands(200, 200))


def test_nan_reaches_exactly_the_queries_that_see_it():
    query, key, value = operands(300, 300)
    key[0, 1, 270, 5] = np.nan
    expected = np.zeros((2, 2, 300, 16), bool)
    expected[0, 1, 270:] = True
    np.testing.assert_array_equal(attention(is_causal=True)(query, key, value).isnan().numpy(), expected)


def test_the_scores_are_never_whole(run_python):
    source = """
        def peak_kilobytes():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        x = eagerly.ones(1, 1, 6000, 1, requires_grad=True)
        before = peak_kilobytes()
        eagerly.nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True).sum().backward()
        print(peak_kilobytes() - before)
    """
    assert int(run_python(source)) * 1024 < 6000 * 6000 * 4 / 4
