"""The commit queue: each organisation has a share of it and a turn, and the index is told what each commit did."""

import asyncio
from contextlib import closing

import pytest

from bench.robustness.damage import ORG, new_store
from hived.domain.accounts import Org
from hived.domain.clock import system_clock
from hived.domain.errors import Overloaded
from hived.domain.memory import Draft, Memory, Passages
from hived.memories import versions
from hived.memories.writer import Writer
from hived.store import accounts
from hived.store.transactions import Store


@pytest.fixture
def followed():
    return []


@pytest.fixture
def writer(tmp_path, followed):
    async def follow(org, commit):
        followed.append((org, commit))

    with closing(new_store(tmp_path)) as database, closing(Store(database)) as store:
        with database.writing() as sql:
            accounts.add_org(sql, Org("quiet", "quiet", 0))
        yield Writer(store, system_clock, 0, follow)


def test_an_organisation_that_floods_the_queue_neither_shuts_out_nor_holds_up_another(writer, followed):
    async def flood():
        batch = [Draft(Memory("a line of an import"))] * 1_000
        imports = [writer.write(ORG, lambda _: "imported", batch) for _ in range(48)]
        singles = [writer.write("quiet", lambda _: "stored", batch[:1]) for _ in range(12)]
        return await asyncio.gather(*imports, *singles, return_exceptions=True)

    outcomes = asyncio.run(flood())
    assert outcomes[48:] == ["stored"] * 12
    assert outcomes[:10] == ["imported"] * 10
    assert all(isinstance(outcome, Overloaded) for outcome in outcomes[10:48])
    assert [org for org, _ in followed[:4]] == [ORG, "quiet", ORG, ORG]


def test_the_index_gets_the_rows_of_a_commit_unless_an_act_ran_its_own_sql(writer, followed):
    async def write():
        for content in ("The port is 80.", "The port is 81."):
            new = Draft(Memory(content, key="port"))
            await writer.write(ORG, lambda ledger, new=new: versions.remember(ledger, new, Passages()), [new])
        await writer.write(ORG, lambda ledger: ledger.sql.run("DELETE FROM memories"))

    asyncio.run(write())
    (_, first), (_, second), (_, third) = followed
    assert (first.change, first.withdrawn, second.change, second.withdrawn, third) == (1, [], 2, [1], None)
    assert [(memory.serial, memory.state) for memory, _ in second.rows] == [(1, "superseded"), (2, "current")]
