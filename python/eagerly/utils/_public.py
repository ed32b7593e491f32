"""The names of `eagerly.utils`. Reading one loads that submodule alone, so this runs only for `dir` and `import *`."""

from eagerly.utils import checkpoint, data, dlpack, hooks

__all__ = ["checkpoint", "data", "dlpack", "hooks"]
