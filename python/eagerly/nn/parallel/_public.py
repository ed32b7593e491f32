"""The names of `eagerly.nn.parallel`."""

from eagerly.nn.parallel.data_parallel import DataParallel
from eagerly.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel"]
