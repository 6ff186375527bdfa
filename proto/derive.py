"""Writes the OpenAPI document and the TypeScript client's types. Run it as `python -m proto.derive`."""

import json
from pathlib import Path

from proto import openapi, typescript

ROOT = Path(__file__).parent.parent


def derived_files() -> dict[Path, str]:
    document = openapi.document()
    return {
        ROOT / "hived/server/openapi.json": json.dumps(document, indent=1) + "\n",
        ROOT / "clients/typescript/src/api.ts": typescript.module(document),
    }


if __name__ == "__main__":
    for path, text in derived_files().items():
        path.write_text(text)
