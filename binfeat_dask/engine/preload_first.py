"""Only the fork server imports this, before any method."""

import gc
import os
import signal
import sys

from binfeat_dask.engine.child import ONE_THREAD, die_with_parent

# Otherwise it would hold the client's output open until it had loaded, and then unloaded, everything.
die_with_parent()
signal.signal(signal.SIGINT, signal.SIG_IGN)
os.environ.update(ONE_THREAD)
# A file of the user's must not be taken for a library.
sys.path[:] = filter(None, sys.path)
gc.disable()
