"""The ops in the specs, and the calls that their samples stand for."""

from functools import cache

import pytest

from eagerly._samples.calls import LAYOUT_CHOICES, dtypes_of, elementwise_text, flattened, make_sample, texts_of
from eagerly._specs import all_ops

__all__ = ["LAYOUT_CHOICES", "dtypes_of", "elementwise_text", "flattened", "make_sample"]

OPS = {name: op for name, op in all_ops().items() if not op.derived}


def has_samples(op):
    return bool(op.samples) or op.elementwise


def each_op(condition=lambda op: True):
    """Parametrises a test over the ops that have samples and meet the condition."""
    chosen = [op for op in OPS.values() if has_samples(op) and condition(op)]
    return pytest.mark.parametrize("op", chosen, ids=lambda op: op.name)


@cache
def _samples(name, dtype):
    return [make_sample(OPS[name], text, dtype) for text in texts_of(OPS[name], dtype)]


def samples_of(op, *dtypes):
    """The op's samples in those of the dtypes that it takes, or in all that it takes."""
    return [s for dtype in dtypes_of(op) if dtype in dtypes or not dtypes for s in _samples(op.name, dtype)]
