"""`utils.data`, `backends` and the global settings, as the same expressions on both libraries."""

import inspect
from collections import OrderedDict, UserDict, UserList, defaultdict, deque, namedtuple
from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np
import pytest
import torch

import eagerly
import eagerly.torch_version

pytestmark = pytest.mark.filterwarnings("ignore")
Point = namedtuple("Point", "x y")
CONTAINERS = (OrderedDict, UserDict, UserList, defaultdict, deque, MappingProxyType, Point)


def plain(value):
    if isinstance(value, (torch.Tensor, eagerly.Tensor)):
        return str(value.dtype).partition(".")[2], tuple(value.shape), value.tolist()
    if isinstance(value, np.ndarray):
        return "array", value.tolist()
    if isinstance(value, Mapping):
        return type(value), [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return type(value), [plain(item) for item in value]
    return value


def outcome(library, source):
    data = library.utils.data

    class Stream(data.IterableDataset[int]):
        def __init__(self, length):
            self.length = length

        def __iter__(self):
            return iter(range(self.length))

        def __len__(self):
            return self.length

    class Bulk(data.Dataset[int]):
        def __getitems__(self, indices):
            return [10 * index for index in indices]

        def __len__(self):
            return 3

    names = {name: getattr(data, name) for name in data.__all__} | {kind.__name__: kind for kind in CONTAINERS}
    names |= {"t": library, "np": np, "Stream": Stream, "Bulk": Bulk, "both": lambda items: (len(items), list(items))}
    try:
        return plain(eval(source, names))
    except (NameError, SyntaxError):
        raise
    except Exception as error:
        return type(error)


SAMPLES = """
1; 1.5; True; 'a'; b'a'; None; object(); {1}; t.ones(2); t.tensor(1); t.nn.Parameter(t.ones(1)); (); {}
np.ones((2, 1)); np.array(2); np.float32(1); np.float64(1); np.int16(1); np.bool_(1); np.array(['a']); np.str_('a')
np.array([None]); (1, 'a'); [1.0, [2, np.ones(1)]]; range(2); Point(1, np.ones(1)); {'a': np.int8(1), 'b': {'c': 'd'}}
OrderedDict(b=1, a=2); defaultdict(list, a=1); UserDict(a=np.ones(1)); mappingproxy({'a': 1}); UserList([1, 2])
deque([1, np.ones(1)])
"""

LOADERS = """
range(5); range(5), 2; range(5), 2, drop_last=True; range(5), None; [], 2; [np.ones(1)], None
range(5), 2, sampler=[4, 0, 0]; range(5), batch_sampler=[[1], [3, 2]]; range(5), 2, collate_fn=sum
range(5), None, collate_fn=str; {'a': 1}, sampler=['a']; Bulk(), 2; Subset(Bulk(), [2, 1]), 2
StackDataset(Bulk(), range(3)), 2; StackDataset(a=Bulk(), b='xyz'), 2; TensorDataset(t.eye(3), t.arange(3)), 2
TensorDataset(t.eye(3)), None, sampler=BatchSampler(range(3), 2, False); TensorDataset(t.eye(3)), 2, sampler=[[0], [1]]
Stream(5), 2; Stream(5), 2, drop_last=True; Stream(4), 2; Stream(2), None; Stream(2) + Stream(3), 2
Stream(5), 2, num_workers=2; Stream(5), 2, num_workers=2, drop_last=True; range(5), 2, num_workers=2
range(5), 0; range(5), True; range(5), 1.5; range(5), num_workers=-1; range(5), timeout=-1; range(5), timeout=1
range(5), None, drop_last=True; range(5), drop_last=1; range(5), 1, True, [0]; range(5), 2, batch_sampler=[[0]]
range(5), prefetch_factor=2; range(5), persistent_workers=True; [], shuffle=True; Stream(1), shuffle=True
Stream(1), sampler=[0]; Stream(1), batch_sampler=[[0]]; range(5), multiprocessing_context='fork'
range(5), num_workers=1, multiprocessing_context='x'; range(5), num_workers=1, multiprocessing_context=1
range(5), num_workers=1, prefetch_factor=-1; range(2), pin_memory=True
"""

OTHERS = """
default_collate([[1], [1, 2]]); default_collate([t.ones(1), t.ones(2)]); default_collate([1, 2.5]); default_collate([])
default_collate([{'a': 1}, {'b': 1}]); default_collate([t.ones(1), t.ones(1).double()]); Dataset()[0]
TensorDataset(t.ones(2), t.ones(3)); TensorDataset(t.eye(3))[1:]; StackDataset(); StackDataset([1], a=[1])
StackDataset([1], [1, 2]); StackDataset(a=[1], b=[2])[0]; ConcatDataset([]); ConcatDataset([Stream(1)])
[ConcatDataset(['ab', '', 'c'])[i] for i in range(-3, 3)]; ConcatDataset(['ab'])[2]; ConcatDataset(['ab'])[-3]
(Subset('abc', [2, 0]) + Subset('d', [0])).cumulative_sizes; list(ChainDataset([[1]])); Subset(t.eye(3), [2, 0])[[1, 0]]
list(map(len, random_split(range(11), [0.3, 0.3, 0.4]))); list(map(len, random_split(range(5), [1, 0])))
list(map(len, random_split(range(5), [0, 5]))); random_split(range(5), [2, 2]); random_split(range(5), [1.5, -0.5])
RandomSampler([1], replacement=1); RandomSampler([1], num_samples=0); len(RandomSampler([1], num_samples=4))
WeightedRandomSampler([[1]], 1); WeightedRandomSampler([1], 0); WeightedRandomSampler([1], 1, 1)
WeightedRandomSampler([1, 2], 1).weights; both(BatchSampler(range(5), 2, True)); DistributedSampler([1], 2, 2)
[both(DistributedSampler(range(n), 3, r, False, drop_last=d)) for n in range(8) for r in range(3) for d in (0, 1)]
setattr(DataLoader([1]), 'batch_size', 2); setattr(DataLoader([1]), 'num_workers', 2); len(iter(DataLoader('abc', 2)))
DataLoader([1], batch_sampler=[[0]]).batch_size; DataLoader([1], num_workers=1).prefetch_factor; get_worker_info()
[getattr(t.backends.cudnn, name) for name in ('enabled', 'benchmark', 'deterministic', 'allow_tf32')]
t.backends.cuda.matmul.allow_tf32; setattr(t.backends.cuda.matmul, 'alow_tf32', True); t.backends.mkldnn.enabled
t.backends.cuda.flash_sdp_enabled(); t.get_float32_matmul_precision(); t.get_deterministic_debug_mode()
t.use_deterministic_algorithms(1); t.set_deterministic_debug_mode('x'); t.set_num_interop_threads(0)
t.compile(abs, mode='default', options={}); t.jit.is_scripting(); t.compiler.is_compiling()
[t.torch_version.TorchVersion('2.16.0') > v for v in ('2.4', (2, 16), '2.16.0rc1', '2.16.1', '10', 'parrot')]
"""


def cases(text):
    return [case for line in text.strip().splitlines() for case in line.split("; ")]


@pytest.mark.parametrize(
    "source",
    [
        *(f"default_collate([{sample}] * 2)" for sample in cases(SAMPLES)),
        *(f"default_convert({sample})" for sample in cases(SAMPLES) if sample != "object()"),
        *(f"both(DataLoader({arguments}))" for arguments in cases(LOADERS)),
        *cases(OTHERS),
    ],
)
def test_the_value_or_the_type_of_error_is_pytorchs(source):
    assert outcome(eagerly, source) == outcome(torch, source)


@pytest.mark.parametrize("name", sorted(set(eagerly.utils.data.__all__) - {"Sampler"}))
def test_the_signature_and_the_module_are_pytorchs(name):
    def describe(library):
        member = getattr(library.utils.data, name)
        parameters = inspect.signature(member).parameters.values()
        defaults = [None if p.default is library.default_generator else p.default for p in parameters]
        return member.__module__.partition(".")[2], [(p.name, p.kind) for p in parameters], defaults

    assert describe(eagerly) == describe(torch)
