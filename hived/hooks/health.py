"""Whether the installed hooks work, for `hived doctor` and `hived hooks status`."""

import shlex
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hived.domain.errors import HivedError
from hived.hooks import backlog, installing, outcomes, state
from hived.hooks.process import timeout_s
from hived.hooks.rest import Rest, variables_of
from hived.hooks.tools import TOOLS

# ok or warn, and what was seen. Never fail: the daemon can serve without hooks.
Finding = tuple[str, str]

_DAY_S = 86_400


def hook_checks() -> dict[str, Callable[[], Finding]]:
    """A check for each tool whose hooks were installed or have run. Other tools' settings are not read."""
    used = [name for name in TOOLS if installing.record_of(name) or any(outcomes.latest(name))]
    return {f"{name} hooks": partial(check, name) for name in used}


def forget_outcomes(name: str) -> None:
    for file in state.path("outcomes").glob(f"{name}.*"):
        file.unlink()


def check(name: str) -> Finding:
    success, failure = outcomes.latest(name)
    variables = variables_of(name)
    try:
        _check_settings(name)
        daemon = Rest(variables, timeout_s())
        role = daemon.status()["key"]["role"]
        if role == "viewer":
            raise HivedError("Their key is a viewer's, so they learn nothing. Install them with a contributor's.")
        is_well, details = True, [f"They reach {daemon.url.geturl()}."]
    except (HivedError, OSError) as error:
        is_well, details = False, [str(error)]
    if success or not failure:
        details.append(f"One last worked at {_when(success['time'])}." if success else "None has run yet.")
    if failure and (failure["time"] > success.get("time", 0) or failure["time"] > time.time() - _DAY_S):
        is_well = is_well and failure["time"] < success.get("time", 0)
        details.append(f"One gave up at {_when(failure['time'])}: {failure['reason']}")
    if logs := {state.load(job).get("log") for job in backlog.waiting(variables)}:
        details.append(f"Logs waiting to be learned from: {len(logs)}.")
    return "ok" if is_well else "warn", " ".join(details)


def _check_settings(name: str) -> None:
    if file := installing.record_of(name).get("file"):
        commands = installing.installed_commands(name, Path(file))
        if not commands:
            raise HivedError(f"They are no longer in {file}. Run `hived hooks install {name}`.")
        for command in commands:
            if (program := shlex.split(command)[0]).startswith("/") and not shutil.which(program):
                raise HivedError(f"They run {program}, which is gone. Run `hived hooks install {name}`.")


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
