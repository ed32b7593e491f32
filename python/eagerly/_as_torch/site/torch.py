"""What `import torch` finds first under `eagerly run --as-torch`. It puts Eagerly in its own place."""

import os
import sys

try:
    from eagerly._as_torch import install
except ModuleNotFoundError as error:
    if error.name != "eagerly":
        raise
    # `python -m eagerly` can find the package in the working folder, which is not on a script's path.
    sys.path.append(os.path.normpath(os.path.join(__file__, "../../../..")))
    from eagerly._as_torch import install

install()
