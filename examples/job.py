"""The job that both example agents do, and their stand-in for a model.

Put a model's call in `next_step` and real work in `perform`. The use of hived stays as it is.
"""

import argparse
import os
import re
import signal

TASK = "Renew the TLS certificates on the web servers."
HOSTS = [f"web-{number:02}" for number in range(1, 7)]
# A real agent would count tokens.
WINDOW_ENTRIES = 4


def next_step(window: list[str]) -> int | None:
    """Decides from the context window alone, as a model must. None when the job is done."""
    done = max(map(int, re.findall(r"Step (\d+) is done", "\n".join(window))), default=0)
    return done + 1 if done < len(HOSTS) else None


def perform(step: int) -> str:
    """Does a step and says what came of it. A kill before its checkpoint repeats it, so it must be safe to repeat."""
    print(f"renewing {HOSTS[step - 1]}", flush=True)
    return f"Step {step} is done: {HOSTS[step - 1]} serves the new certificate."


def handoff(window: list[str]) -> str:
    """Sums the window up for whoever comes next."""
    step = next_step(window)
    if step is None:
        return f"Step {len(HOSTS)} is done, and it was the last. Nothing is left."
    return f"Step {step - 1} is done, with all before it. Next: renew {HOSTS[step - 1]}."


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=TASK)
    parser.add_argument("project", help="The source_ref of this job. Give it again to resume.")
    parser.add_argument("--kill-after", type=int, metavar="STEP", help="Die by SIGKILL once this step is stored.")
    return parser.parse_args()


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)
