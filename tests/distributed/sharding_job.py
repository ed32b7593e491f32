"""Runs the scenarios that FOLDER/names lists. It stops at a failure, after which the ranks may be out of step."""

import sys
import traceback
import warnings
from datetime import timedelta
from pathlib import Path

from sharding import SCENARIOS

from eagerly import distributed

folder = Path(sys.argv[1])
distributed.init_process_group(timeout=timedelta(seconds=60))
warnings.simplefilter("error")
for number, name in enumerate((folder / "names").read_text().splitlines()):
    try:
        SCENARIOS[name].run()
        distributed.barrier()
    except BaseException:
        (folder / f"failure-{distributed.get_rank()}").write_text(traceback.format_exc())
        raise
    if distributed.get_rank() == 0:
        (folder / "passed").write_text(str(number + 1))
