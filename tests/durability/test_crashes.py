"""SIGKILL under load and at every named point. `python -m bench.robustness.crashes` does the same many times over."""

from contextlib import closing

import pytest

from bench.harness.postgres import PostgresServer
from bench.robustness.crash_agent import Broken
from bench.robustness.crashes import ANY_TIME, POSTGRES_DIES, WORKERS_DIE, Trial


@pytest.fixture(autouse=True)
def _at_the_root(monkeypatch, request):
    monkeypatch.chdir(request.config.rootpath)


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_revived_wherever_the_daemon_dies_and_a_loss_would_be_noticed(tmp_path):
    trial = Trial(tmp_path, rest_s=0.005, longest_s=0.4)
    for point in (ANY_TIME, *trial.points, ANY_TIME):
        trial.crash(point)
    trial.check()
    assert all(agent.acknowledged and agent.forgotten for agent in trial.agents)

    store = trial.data_dir / "hived.duckdb"
    earlier = store.read_bytes()
    trial.crash("backup-in-place")
    store.with_name("hived.duckdb.wal").unlink(missing_ok=True)
    store.write_bytes(earlier)
    trial.erased.clear()
    with pytest.raises(SystemExit, match="were acknowledged"):
        trial.check()
    store.with_name("hived.duckdb.commits").unlink()
    with pytest.raises(Broken, match="not what was acknowledged"):
        trial.check()


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_revived_on_postgresql(tmp_path, postgres_programs):
    with closing(PostgresServer(postgres_programs)) as server:
        trial = Trial(tmp_path, rest_s=0.005, longest_s=0.4, postgres=server)
        for point in ("before-commit", "after-commit", "compaction-table-rewritten", POSTGRES_DIES, ANY_TIME):
            trial.crash(point)
        trial.check()
    assert all(agent.acknowledged and agent.forgotten for agent in trial.agents)


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_revived_with_workers_and_none_outlives_the_daemon(tmp_path):
    trial = Trial(tmp_path, rest_s=0.005, longest_s=0.4, workers=2)
    for point in ("published", "merge-built", WORKERS_DIE):
        trial.crash(point)
    assert all(agent.acknowledged and agent.forgotten for agent in trial.agents)
