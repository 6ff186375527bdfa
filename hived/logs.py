"""Logs: one JSON object a line on standard error, with no memory content, question or key."""

import logging
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from hived.domain.errors import HivedError


def describe(error: BaseException) -> dict[str, object]:
    """What can be logged of a failure. A library's message may quote its input, so only its place is kept."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    safe = isinstance(error, HivedError | OSError)
    return {
        "error": f"{type(error).__name__}: {error}" if safe else type(error).__name__,
        "trace": [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames],
    }


class _Lossy(structlog.WriteLogger):
    """A log on a full disk must not fail the work that it reports."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = critical = msg


def configure(level: str) -> None:
    """Sends hived's and its libraries' logs the same way. Libraries log only warnings: below that some log bodies."""
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        _without_exception_text,
    ]
    structlog.configure(
        processors=[*processors, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lossy(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=processors)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


def _without_exception_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    raised = event.pop("exc_info", None)
    error = raised[1] if isinstance(raised, tuple) else sys.exception() if raised is True else raised
    return {**event, **describe(error)} if error else event
