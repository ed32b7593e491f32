"""DLPack between Eagerly and PyTorch."""

import gc

import pytest
import torch

import eagerly

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:, ::2],
    lambda x: x[1, 1],
    lambda x: x[:0],
    lambda x: x.expand(2, 3, 4),
]
both_ways = pytest.mark.parametrize(
    ("producer", "consumer"), [(torch, eagerly), (eagerly, torch)], ids=["from PyTorch", "to PyTorch"]
)


@both_ways
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("as_capsule", [False, True])
def test_memory_is_shared(producer, consumer, dtype, as_capsule):
    for view in VIEWS:
        base = producer.arange(12).view(3, 4).to(getattr(producer, dtype))
        source = view(base)
        shared = consumer.from_dlpack(producer.utils.dlpack.to_dlpack(source) if as_capsule else source)
        assert (shared.dtype, shared.shape, shared.tolist()) == (
            getattr(consumer, dtype),
            source.shape,
            source.tolist(),
        )
        if source.numel():
            assert (shared.data_ptr(), shared.stride()) == (source.data_ptr(), source.stride())
        base.zero_()
        assert not shared.any()


@both_ways
def test_a_copy_is_separate(producer, consumer):
    source = producer.zeros(2)
    assert consumer.from_dlpack(source, copy=True, device="cpu").add_(1).tolist() == [1, 1]
    assert source.tolist() == [0, 0]


@both_ways
def test_memory_outlives_its_producer_and_is_then_freed(producer, consumer, leaked):
    shared = consumer.from_dlpack(producer.full((100_000,), 7.0))
    gc.collect()
    others = [producer.zeros(100_000) for _ in range(20)]  # would take over a freed block
    assert (shared == 7).all()
    del shared, others
    assert not leaked()


@both_ways
def test_a_tensor_that_requires_grad_is_refused(producer, consumer):
    with pytest.raises(BufferError):
        consumer.from_dlpack(producer.ones(1, requires_grad=True))
