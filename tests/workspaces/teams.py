"""What the tests of workspaces ask of a member."""

from hived.workspaces import events
from hived.workspaces.records import stored_state
from tests.daemons import wait_until


def enrol(inviter, org, role, name, **options):
    joined = org.client.join_workspace(inviter.client.invite_member(role).code, member_name=name, **options)
    assert (joined.state, joined.role) == ("member", role)
    return org


def add(org, site, name, **options):
    return org.client.add_vault("https", site.serve(f"/{name}", f"The text of {name}."), label=name, **options).vault


def labels(org):
    return [vault.label for vault in org.client.list_vaults().vaults]


def agreed(*orgs):
    """The shared list, once the daemons have by themselves come to the same one."""

    def settled():
        states = {(state.digest, state.unsent) for state in (org.client.get_workspace() for org in orgs)}
        return len(states) == 1 and not states.pop()[1]

    wait_until(settled)
    for org in orgs:
        org.client.sync_workspace()  # Waits for an exchange under way, whose commit may be ahead of the list.
    lists = [
        [(v.id, v.label, v.reference, v.agents, v.shared_by) for v in org.client.list_vaults().vaults if v.shared_by]
        for org in orgs
    ]
    assert all(each == lists[0] for each in lists)
    return [label for _, label, *_ in lists[0]]


def secrets_of(org):
    """Its membership, as its own operator could read it from the store."""
    daemon = org.daemon
    query = lambda sql: stored_state(sql, sql.rows("SELECT id FROM orgs WHERE name = ?", org.name)[0][0])  # noqa: E731
    return daemon.run(daemon.owner.store.read(query)).membership


def written(me, change, *, secret=None, key=None, note=b"", **fields):
    """An entry from a member whose daemon does not keep to the rules."""
    place = {"signer": me.id, "number": me.history.number, "previous": me.history.digest, "time": 1}
    event = events.Event.model_construct(change=change, **place | fields)
    return events.pack(me.history.id, event, signer=secret or me.secret, key=key or me.key, note=note)


def adding(name, reference, **fields):
    source = {"id": name, "kind": "https", "base_url": "", "label": name, "agents": (), "create_time": 1} | fields
    return events.SourceAdded.model_construct(
        id=name, source=events.SharedSource.model_construct(reference=reference, **source)
    )
