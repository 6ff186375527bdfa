"""What is derived from the protos agrees with them."""

import json
import re

from openapi_spec_validator import validate

from hived.api import OPERATIONS
from proto.derive import ROOT, derived_files

DOCUMENT = json.loads((ROOT / "hived/server/openapi.json").read_text())


def test_the_derived_files_are_up_to_date():
    stale = [path.name for path, text in derived_files().items() if path.read_text() != text]
    assert not stale, "Run `make stubs`."


def test_the_openapi_document_is_valid_and_has_every_operation():
    validate(DOCUMENT)
    routes = {
        operation["operationId"]: f"{verb.upper()} {path}"
        for path, verbs in DOCUMENT["paths"].items()
        for verb, operation in verbs.items()
    }
    assert routes == {name: operation.route for name, operation in OPERATIONS.items()}


def test_every_field_has_its_comment():
    for name, schema in DOCUMENT["components"]["schemas"].items():
        assert name == "Error" or all(field["description"] for field in schema["properties"].values()), name


def test_the_manual_lists_every_route():
    listed = re.findall(r"^\| `(\w+ /v1/\S+)` \| (\w+) \| (\w+) \|$", (ROOT / "docs/rest.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted((each.route, each.name, each.role) for each in OPERATIONS.values())
