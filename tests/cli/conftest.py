"""Commands run in this process against the shared daemon, each test in an organisation of its own."""

import json

import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from hived.cli import main


class Shell:
    def __init__(self, **env):
        self.env = env

    def __call__(self, *args, input=None, code=0, **env):
        # The daemon's thread would log into the command's output.
        with capture_logs():
            result = CliRunner().invoke(main, [*map(str, args)], input, self.env | env, False, color=True)
        assert result.exit_code == code, result.output
        return result

    def out(self, *args, **options):
        return self(*args, **options).stdout.strip()

    def json(self, *args, **options):
        return json.loads(self.out(*args, "--json", **options))

    def contents(self, *filters):
        return [memory["content"] for memory in self.json("list", "--all", *filters)["memories"]]


@pytest.fixture
def bare():
    """A user who has set nothing."""
    return Shell()


@pytest.fixture
def operator(daemon):
    return Shell(**daemon.operator.env)


@pytest.fixture
def new_org(daemon):
    def make(allowance=None):
        org = daemon.new_org()
        daemon.operator.client.set_allowance(org.name, allowance)
        return Shell(**org.env)

    return make


@pytest.fixture
def hived(new_org):
    return new_org()
