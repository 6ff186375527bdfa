"""A member that is two replicas on one PostgreSQL database."""

from concurrent.futures import ThreadPoolExecutor

from tests.workspaces.teams import add, agreed, enrol


def test_both_replicas_sync_and_each_change_is_posted_once(ann, site, postgres, start_daemon, tmp_path):
    options = {"store": postgres.new_database(), "vault_allow_host": ["127.0.0.1"]}
    one = start_daemon(data_dir=tmp_path / "one", **options).operator
    two = start_daemon(data_dir=tmp_path / "two", key=one.key, **options).operator
    enrol(ann, one, "admin", "pair")
    before = ann.client.sync_workspace().events
    with ThreadPoolExecutor() as pool:
        added = list(pool.map(lambda org, n: add(org, site, f"source-{n}").label, [one, two, ann] * 3, range(9)))
    assert sorted(agreed(ann, one, two)) == added
    state = two.client.get_workspace()
    assert (state.events, state.rejected) == (before + 9, {})
    one.daemon.stop()
    add(ann, site, "later")
    assert agreed(ann, two)[-1] == "later"
    two.daemon.stop()
