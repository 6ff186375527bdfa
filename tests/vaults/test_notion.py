"""The kind notion, against a server on loopback that answers as Notion's API reference describes."""

import json
from uuid import uuid4

import httpx2
import pytest

from hived.vaults.source import FetchFailed, Withdrawn
from hived.vaults.sources import notion
from tests.vaults.fetches import access, fetch, texts
from tests.vaults.web import json_reply, reply


def error(status, code, **headers):
    return json_reply({"object": "error", "status": status, "code": code, "message": "Detail."}, status, **headers)


def rich(*spans):
    """A span is a text, or a text with its styles."""
    styled = ((span, {}) if isinstance(span, str) else span for span in spans)
    return [{"type": "text", "plain_text": text, "href": how.get("href"), "annotations": how} for text, how in styled]


class Notion:
    def __init__(self, site):
        self.site, self.blocks, self.children, self.tokens = site, {}, {}, {"ntn_first"}
        site.otherwise = self._answer

    def block(self, kind, *spans, children=(), **fields):
        fields = {"rich_text": rich(*spans), **fields} if spans else fields
        block = {"object": "block", "id": str(uuid4()), "type": kind, kind: fields, "has_children": bool(children)}
        self.blocks[block["id"]], self.children[block["id"]] = block, list(children)
        return block

    def page(self, title, *children):
        return self.block("child_page", children=children, title=title)

    def database(self, title, *rows):
        pages = [{"object": "page", "id": page["id"], "properties": properties} for page, properties in rows]
        return self.block("child_database", children=pages, title=title)

    def unshare(self, block):
        del self.blocks[block["id"]]

    async def read(self, page, org="acme"):
        allowed = access(self.site.host, org=org, tokens=f"acme@{self.site.host}=ntn_first")
        return await fetch(page["id"].replace("-", ""), allowed, "notion", self.site.base)

    def _answer(self, request):
        url = httpx2.URL(request.path)
        _, _, kind, key, *listing = url.path.split("/")
        if request.headers["authorization"].removeprefix("Bearer ") not in self.tokens:
            return error(401, "unauthorized")
        if request.headers["notion-version"] != "2025-09-03":
            return error(400, "missing_version")
        if (request.command == "POST") != (kind == "data_sources"):
            return error(400, "invalid_request_url")
        if key not in self.blocks:
            return error(404, "object_not_found")
        if kind == "databases":
            return json_reply({"object": "database", "description": [], "data_sources": [{"id": key, "name": "A"}]})
        if not listing:
            return json_reply(self.blocks[key])
        paging = json.loads(request.body) if request.body else url.params
        start = int(paging.get("start_cursor", 0))
        end = start + min(int(paging["page_size"]), 100)
        more = end < len(self.children[key])
        page = {"results": self.children[key][start:end], "has_more": more, "next_cursor": str(end) if more else None}
        return json_reply({"object": "list", **page})


@pytest.fixture
def api(tls_site):
    return Notion(tls_site)


MARKDOWN = """# Failover

Run `pg_ctl promote` **now**, ~~not later~~. See [the graph](https://graphs.test/db).

1. Stop writes
   - [x] Tell support
   - [ ] Page the owner

   ````bash
   echo ```
   ````
2. Promote

- Why?
  \\# is a comment

> Careful
>
> DB_PASSWORD=[MASKED]

| Host | Role |
| --- | --- |
| db-01 | a \\| b |

Left

The topology

https://status.test

Page: Rollback"""


async def test_nested_blocks_tables_and_child_pages_become_markdown(api):
    b = api.block
    steps = [b("to_do", "Tell support", checked=True), b("to_do", "Page the owner", checked=False)]
    rows = [b("table_row", cells=[rich(cell) for cell in row]) for row in (["Host", "Role"], ["db-01", "a |\nb"])]
    spans = ["Run ", ("pg_ctl promote", {"code": True}), (" now", {"bold": True}), ", "]
    spans += [("not later", {"strikethrough": True}), ". See ", ("the graph", {"href": "https://graphs.test/db"}), "."]
    page = api.page(
        "DB / ops",
        b("heading_1", "Failover"),
        b("paragraph", *spans),
        b("numbered_list_item", "Stop writes", children=[*steps, b("code", "echo ```", language="bash")]),
        b("numbered_list_item", "Promote"),
        b("toggle", "Why?", children=[b("paragraph", "# is a comment")]),
        b("callout", "Careful", children=[b("paragraph", "DB_PASSWORD=hunter2Xy9z")]),
        b("table", children=rows, has_column_header=True),
        b("column_list", children=[b("column", children=[b("synced_block", children=[b("paragraph", "Left")])])]),
        b("image", caption=rich("The topology"), file={"url": "https://files.test/a?X-Amz-Signature=1"}),
        b("bookmark", url="https://status.test"),
        b("unsupported", children=[b("paragraph", "Not served")]),
        b("paragraph", "Deleted") | {"in_trash": True},
        api.page("Rollback", b("paragraph", "Undo it."), api.page("Deeper", b("paragraph", "Deepest."))),
    )
    found = texts(await api.read(page))
    assert found.pop("DB ops") == MARKDOWN
    assert found == {
        "DB ops/Rollback": "Undo it.\n\nPage: Deeper",
        "DB ops/Rollback/Deeper": "Deepest.",
    }


async def test_a_databases_rows_are_pages_with_their_properties(api):
    def row(number):
        properties = {
            "Name": {"type": "title", "title": rich(f"Alert {number}")},
            "Teams": {"type": "multi_select", "multi_select": [{"name": "db"}, {"name": "web"}]},
            "Due": {"type": "formula", "formula": {"type": "date", "date": {"start": "2026-03-01", "end": None}}},
            "Owner": {"type": "select", "select": None},
        }
        return api.page("", api.block("paragraph", "Restart it.")), properties

    found = texts(await api.read(api.database("Alerts", *map(row, range(101)))))
    assert len(found) == 101
    assert found["Alerts/Alert 100"] == "Name: Alert 100\nTeams: db, web\nDue: 2026-03-01\n\nRestart it."


async def test_paging_goes_on_through_rate_limits_and_server_errors(api):
    lines = [f"Line {number}" for number in range(250)]
    page = api.page("Long", *(api.block("paragraph", line) for line in lines))
    limited = error(429, "rate_limited", retry_after="0")
    api.site.upcoming = [None, limited, None, error(529, "service_overload"), limited, error(502, "bad_gateway")]
    assert texts(await api.read(page)) == {"Long": "\n\n".join(lines)}


async def test_a_page_that_is_not_shared_is_skipped_and_the_top_one_is_withdrawn(api):
    child, synced = api.page("Secret", api.block("paragraph", "A")), api.block("synced_block", children=[{}])
    page = api.page("Top", synced, child)
    api.unshare(child), api.unshare(synced)
    copy = await api.read(page)
    assert list(texts(copy)) == ["Top"]
    assert [warning.split(":")[0] for warning in copy.warnings] == ["Top, a block", "Top/Secret"]
    page["in_trash"] = True
    with pytest.raises(Withdrawn, match="trash"):
        await api.read(page)
    api.unshare(page)
    with pytest.raises(Withdrawn, match="Connections"):
        await api.read(page)


async def test_a_token_is_needed_and_one_that_expires_midway_ends_the_fetch(api):
    page = api.page("Top", api.page("Child"))
    with pytest.raises(Withdrawn, match="HIVED_VAULT_TOKENS"):
        await api.read(page, org="beta")
    assert api.site.requests == []
    api.site.upcoming = [None, None, error(401, "unauthorized")]
    with pytest.raises(Withdrawn, match="expired"):
        await api.read(page)


@pytest.mark.parametrize("answer", [reply("<p>Sign in</p>"), json_reply([]), json_reply({"type": None})])
async def test_a_reply_of_another_form_fails_with_a_message(api, answer):
    api.site.upcoming = [answer]
    with pytest.raises(FetchFailed, match=r"form of the notion API|block within a page"):
        await api.read(api.page("Top"))


async def test_past_the_limit_the_deepest_pages_are_left_out_and_counted(api, monkeypatch):
    monkeypatch.setattr(notion, "MAX_REQUESTS", 3)
    copy = await api.read(api.page("Top", *(api.page(name, api.block("paragraph", name)) for name in "abc")))
    assert (list(texts(copy)), "2 or more pages" in copy.warnings[0]) == (["Top", "Top/a"], True)
