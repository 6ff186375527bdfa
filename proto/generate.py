"""Writes the Python stubs into the client's package. With --check, fails if those in the repository are stale."""

import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc  # type: ignore[import-untyped]

PROTO = Path(__file__).parent
STUBS = PROTO.parent / "clients/python/hived_client/v1"


def generate() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as out:
        sources = sorted(map(str, PROTO.glob("hived/v1/*.proto")))
        includes = [f"-I{PROTO}", f"-I{files('grpc_tools') / '_proto'}"]
        if protoc.main(["protoc", *includes, f"--python_out={out}", f"--pyi_out={out}", *sources]):
            sys.exit(1)
        return {STUBS / path.name: _relocate(path.read_text()) for path in Path(out).glob("hived/v1/*")}


def _relocate(code: str) -> str:
    """protoc names Python modules after the proto's path, but these live in the client's package."""
    code = code.replace("from hived.v1 import", "from hived_client.v1 import")
    return code.replace("(DESCRIPTOR, 'hived.v1.", "(DESCRIPTOR, 'hived_client.v1.")


if __name__ == "__main__":
    stale = {path: code for path, code in generate().items() if not path.exists() or path.read_text() != code}
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale stubs: {', '.join(path.name for path in stale)}. Run `make stubs`.")
    for path, code in stale.items():
        path.write_text(code)
