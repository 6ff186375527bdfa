"""The token patterns of the installed detect-secrets. Pure.

They are read from its source, because importing any part of it loads its scanner and an HTTP client, which costs the
daemon and every reader of a large run a tenth of a second or more. A test compares them with what an import gives.
"""

import ast
from importlib.util import find_spec
from pathlib import Path


def shapes(plugin: str) -> list[str]:
    """The literal patterns in a plugin's `denylist`."""
    package = find_spec("detect_secrets")
    assert package and package.origin
    source = (Path(package.origin).parent / "plugins" / f"{plugin}.py").read_bytes()
    for detector in ast.parse(source).body:
        for statement in getattr(detector, "body", ()):
            match statement:
                case ast.Assign([ast.Name("denylist")], ast.List(calls) | ast.Tuple(calls)):
                    patterns = (call.args[0] for call in calls if isinstance(call, ast.Call))
                    return [str(pattern.value) for pattern in patterns if isinstance(pattern, ast.Constant)]
    raise LookupError(f"detect-secrets has no denylist in its plugin {plugin}.")
