"""Finds the edits that a Python script makes. Agents with only a shell edit files this way. Pure: nothing is run."""

import ast
import warnings

from hived.runs.edits import Edit

_MAX_CHARS = 20_000
_NAME = "<a run's script>"

# The parser's remarks on a script do not belong in the daemon's log.
warnings.filterwarnings("ignore", module=_NAME)


def edits_by(source: str) -> list[Edit]:
    """A script edits a file if it reads it and writes it back. One that only writes is making its own test data."""
    if "write" not in source or "read" not in source or len(source) > _MAX_CHARS:
        return []
    try:
        tree = ast.parse(source, _NAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    values: dict[str, str] = {}

    def text(node: ast.expr) -> str:
        match node:
            case ast.Constant(str(value)):
                return value
            case ast.Name(name):
                return values.get(name, "")
            case ast.Call(ast.Name("Path") | ast.Attribute(_, "Path"), [inner]):
                return text(inner)
        return ""

    path, written = "", []
    replaced: dict[str, list[Edit]] = {}
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.Call))
    for node in sorted(nodes, key=lambda node: (node.end_lineno, node.end_col_offset)):
        match node:
            case ast.Assign([ast.Name(name)], value):
                values[name] = text(value)
            case ast.Call(ast.Name("open"), [file, mode, *_]) if "w" in text(mode):
                written.append(text(file))
            case ast.Call(ast.Attribute(file, "write_text")):
                written.append(text(file))
            case ast.Call(ast.Name("open"), [file, *_]) | ast.Call(ast.Attribute(file, "read_text")):
                replaced.setdefault(path := text(file), [])
            case ast.Call(ast.Attribute(_, "replace" | "sub"), [old, new, *_]) if path:
                replaced[path].append(Edit(path, _as_written(text(old), source), _as_written(text(new), source)))
    return [edit for path, made in replaced.items() if path and path in written for edit in made or [Edit(path)]]


def _as_written(value: str, source: str) -> str:
    """Without the lines that an escape changed, which could not be quoted from the run."""
    return "\n".join(line for line in value.splitlines() if line.strip() in source)
