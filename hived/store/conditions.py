"""Conditions on memories, as SQL that both stores run."""

import orjson

from hived.domain.memory import ALWAYS, Filter, normalised, session_mark
from hived.store.database import Where

EVERYTHING: Where = ("true", [])

_COMPARISONS = {
    "agent": "agent = ?",
    "source_ref": "source_ref = ?",
    "key": "key = ?",
    "min_importance": "importance >= ?",
    "max_importance": "importance <= ?",
    "start_time": "write_time >= ?",
    "end_time": "write_time < ?",
}
# DuckDB's nfc_normalize stops at a NUL, so that is replaced on both sides.
_NUL, _STAND_IN = "\0", "\uffff"


def all_of(*wheres: Where) -> Where:
    conditions = " AND ".join(condition for condition, _ in wheres)
    return f"({conditions or 'true'})", [value for _, values in wheres for value in values]


def having_id(memory_id: str) -> Where:
    return "id = ?", [memory_id]


def unchanged_since(change: int) -> Where:
    return "change <= ?", [change]


def matching(wanted: Filter, *, state: str = "", now: int = ALWAYS) -> Where:
    """Leaves out what has expired by `now`, unless the state asked for is `pruned`."""
    default = Filter()
    tests: list[Where] = [
        (test, [getattr(wanted, field)])
        for field, test in _COMPARISONS.items()
        if getattr(wanted, field) != getattr(default, field)
    ]
    if wanted.as_recalled:
        tests.append(("end_user IN ('', ?)", [wanted.user]))
    elif wanted.user:
        tests.append(("end_user = ?", [wanted.user]))
    if wanted.kinds:
        tests.append(("kind = ANY(?)", [list(wanted.kinds)]))
    if wanted.session:
        tests.append(("(session = ? OR strpos(restated_in, ?) > 0)", [wanted.session, session_mark(wanted.session)]))
    if wanted.contains:
        part = normalised("NFC", wanted.contains).replace(_NUL, _STAND_IN)
        tests.append(("strpos(lower(nfc_normalize(replace(content, ?, ?))), lower(?)) > 0", [_NUL, _STAND_IN, part]))
    for label, value in wanted.metadata:
        # The column is compact JSON, whose strings escape their quotes, so `,"label":"value"` cannot lie inside one.
        pair = orjson.dumps({label: value}).decode()[1:-1]
        tests.append(("strpos(',' || substr(metadata, 2), ?) > 0", [f",{pair}"]))
    if state:
        tests.append(("state = ?", [state]))
    if now != ALWAYS and state != "pruned":
        tests.append(("expire_time > ?", [now]))
    return all_of(*tests)
