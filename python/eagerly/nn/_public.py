"""The names of `eagerly.nn`."""

from eagerly.nn import attention as attention
from eagerly.nn import common_types as common_types
from eagerly.nn import functional as functional
from eagerly.nn import init as init
from eagerly.nn import modules as modules
from eagerly.nn import parallel as parallel
from eagerly.nn import parameter as parameter
from eagerly.nn import utils as utils
from eagerly.nn.modules import *
from eagerly.nn.parallel.data_parallel import DataParallel as DataParallel
from eagerly.nn.parameter import Buffer as Buffer
from eagerly.nn.parameter import Parameter as Parameter
from eagerly.nn.parameter import UninitializedBuffer as UninitializedBuffer
from eagerly.nn.parameter import UninitializedParameter as UninitializedParameter

TYPE_CHECKING = False
if not TYPE_CHECKING:  # a type checker would take a computed list for an empty one
    __all__ = [name for name in globals() if not name.startswith("_") and name != "TYPE_CHECKING"]
