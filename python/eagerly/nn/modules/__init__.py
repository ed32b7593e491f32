"""Every module class, in files that have the names of PyTorch's."""

from eagerly.nn.modules._lazy_layers import *
from eagerly.nn.modules._sync_batchnorm import *
from eagerly.nn.modules.activation import *
from eagerly.nn.modules.adaptive import *
from eagerly.nn.modules.batchnorm import *
from eagerly.nn.modules.channelshuffle import *
from eagerly.nn.modules.container import *
from eagerly.nn.modules.conv import *
from eagerly.nn.modules.distance import *
from eagerly.nn.modules.dropout import *
from eagerly.nn.modules.flatten import *
from eagerly.nn.modules.fold import *
from eagerly.nn.modules.instancenorm import *
from eagerly.nn.modules.linear import *
from eagerly.nn.modules.loss import *
from eagerly.nn.modules.module import Module as Module
from eagerly.nn.modules.normalization import *
from eagerly.nn.modules.padding import *
from eagerly.nn.modules.pixelshuffle import *
from eagerly.nn.modules.pooling import *
from eagerly.nn.modules.rnn import *
from eagerly.nn.modules.sparse import *
from eagerly.nn.modules.transformer import *
from eagerly.nn.modules.upsampling import *

TYPE_CHECKING = False
if not TYPE_CHECKING:  # a type checker would take a computed list for an empty one
    __all__ = [name for name, value in sorted(globals().items()) if isinstance(value, type)]
