"""hived: a memory daemon for fleets of AI agents."""

import os

# Both libraries report home by default, and read these settings when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# NumPy's matrices here are small, and idle BLAS threads spin on the cores that embed.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
