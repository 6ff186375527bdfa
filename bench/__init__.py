"""Benchmarks. README.md lists them."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]

# No library under test may report home. They read these when first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False")
