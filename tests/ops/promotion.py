"""PyTorch's type promotion, from a table recorded with `torch.promote_types`."""

from functools import reduce

from arrays import CATEGORY, DEFAULT_DTYPE, Array, category_of

_TABLE = """
          bool      uint8     int8      int16     int32     int64     float16   bfloat16  float32   float64
bool      bool      uint8     int8      int16     int32     int64     float16   bfloat16  float32   float64
uint8     uint8     uint8     int16     int16     int32     int64     float16   bfloat16  float32   float64
int8      int8      int16     int8      int16     int32     int64     float16   bfloat16  float32   float64
int16     int16     int16     int16     int16     int32     int64     float16   bfloat16  float32   float64
int32     int32     int32     int32     int32     int32     int64     float16   bfloat16  float32   float64
int64     int64     int64     int64     int64     int64     int64     float16   bfloat16  float32   float64
float16   float16   float16   float16   float16   float16   float16   float16   float32   float32   float64
bfloat16  bfloat16  bfloat16  bfloat16  bfloat16  bfloat16  bfloat16  float32   bfloat16  float32   float64
float32   float32   float32   float32   float32   float32   float32   float32   float32   float32   float64
float64   float64   float64   float64   float64   float64   float64   float64   float64   float64   float64
"""
_COLUMNS, *_ROWS = (line.split() for line in _TABLE.strip().splitlines())
PROMOTED = {(row[0], column): entry for row in _ROWS for column, entry in zip(_COLUMNS, row[1:], strict=True)}


def rank(dtype):
    return ("bool", "int", "float").index(CATEGORY[dtype])


def result_type(operands):
    """Tensors with dimensions outrank 0-d ones, which outrank numbers. A lower tier wins only by category."""
    tiers = (
        [x.dtype for x in operands if isinstance(x, Array) and x.values.ndim],
        [x.dtype for x in operands if isinstance(x, Array) and not x.values.ndim],
        [DEFAULT_DTYPE[category_of(x)] for x in operands if not isinstance(x, Array)],
    )
    return max((reduce(lambda a, b: PROMOTED[a, b], tier) for tier in tiers if tier), key=rank)
