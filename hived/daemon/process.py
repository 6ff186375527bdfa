"""Settings of the process itself, which the owner and each worker make first."""

import gc
import os
import resource
import sys

_MOST_FILES = 65_536


def prepare_process() -> None:
    os.umask(0o077)  # Or DuckDB would make its log, and whatever it spills, readable by all.
    # Starting makes a million objects that last, and the default of 700 would spend a fifth of it on collecting.
    gc.set_threshold(50_000)
    # The default lets a thread keep the GIL for 5 ms, which is several recalls.
    sys.setswitchinterval(0.0005)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if sys.platform == "linux":  # macOS refuses a limit above one of its own.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_FILES)), hard))
