"""hived: a memory daemon for fleets of AI agents."""

import os
import sys

# Both libraries report home by default, and read these settings when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# NumPy's matrices here are small, and idle BLAS threads spin on the cores that embed.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A wheel uses the client that was built with it, not another version that is installed beside it.
if os.path.isdir(_bundled := f"{__path__[0]}/bundled"):  # noqa: PTH112
    sys.path.insert(0, _bundled)
