"""Benchmarks. Run one as `python -m bench.NAME`."""

import os

# No library under test may report home. They read these when first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False")
