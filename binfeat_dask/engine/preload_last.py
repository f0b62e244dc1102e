"""Only the fork server imports this, after the modules of the job's methods."""

import gc
import signal
import sys

from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.warm_up import warm_up

for method in [method for method in METHODS.values() if method.path.rpartition(".")[0] in sys.modules]:
    warm_up(method)
# The collector then leaves what is loaded alone, and its pages stay shared.
gc.freeze()
gc.enable()
# The server hands this on to its forks, which may be the user's own.
signal.signal(signal.SIGINT, signal.default_int_handler)
