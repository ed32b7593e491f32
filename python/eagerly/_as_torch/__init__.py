"""Eagerly under the name `torch`.

`eagerly run --as-torch` puts the folder `site` first on PYTHONPATH. It holds a module `torch`, which calls `install`,
and the metadata of a distribution of that name. So child processes follow, and no start-up hook is needed.
"""

from __future__ import annotations

import os
import sys

import eagerly
from eagerly._as_torch.aliases import AliasFinder
from eagerly._as_torch.missing import explain_uncaught_errors
from eagerly.torch_version import TorchVersion

SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
# The release that Eagerly is compared with. The metadata in `site` says the same; it is an .egg-info, because
# building a wheel drops any .dist-info.
VERSION = "2.16.0+eagerly"


def install() -> None:
    sys.modules["torch"] = eagerly
    if AliasFinder not in sys.meta_path:
        sys.meta_path.insert(0, AliasFinder)
        eagerly.__version__ = eagerly.version.__version__ = TorchVersion(VERSION)
        explain_uncaught_errors()
