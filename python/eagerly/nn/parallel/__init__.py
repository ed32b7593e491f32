"""Running a module on devices."""

from eagerly.nn.parallel.data_parallel import DataParallel

__all__ = ["DataParallel"]
