"""Runs the examples in the README and the manual, each page in order and in an organisation of its own.

Blocks fenced as sh, python, ts or js must succeed, and json and toml must parse. Fence what a test cannot run as bash,
console, py or text. A page's sh blocks share a shell, and its python blocks a namespace. A page that holds
`<!-- examples: operator -->` gets its own daemon and the operator's key.
"""

import json
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest
from markdown_it import MarkdownIt

from hived.locations import DEFAULT_GRPC, DEFAULT_HTTP
from tests.interfaces.node_packages import ROOT, need_packages, run
from tests.tools import need

PARSERS = {"json": json.loads, "toml": tomllib.loads}
# Each takes a file's path on a line, runs the file, and answers with a line unless it failed.
INTERPRETERS = {
    "sh": ["bash", "-euo", "pipefail", "-c", 'while read -r block_; do source "$block_" </dev/null >&2; echo; done'],
    "python": [
        sys.executable,
        "-c",
        """
import ast, asyncio, sys
names, loop, answers, sys.stdout = {"__name__": "__main__"}, asyncio.new_event_loop(), sys.stdout, sys.stderr
for path in map(str.strip, sys.stdin):
    if pending := eval(compile(open(path).read(), path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
        loop.run_until_complete(pending)
    print(file=answers, flush=True)
""",
    ],
}


def blocks_of(page):
    fences = [token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]
    return [fence for fence in fences if fence.info in {*PARSERS, *INTERPRETERS, "ts", "js"}]


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("clients/*/README.md"))]


@pytest.fixture(scope="module")
def node_project(tmp_path_factory):
    """A project that has installed the client as the manual says to: from its packed file."""
    need_packages("clients/typescript")
    project = tmp_path_factory.mktemp("project")
    (project / "package.json").write_text('{"type": "module"}')
    run(need("npm"), "pack", "--pack-destination", project, cwd=ROOT / "clients/typescript")
    run(need("npm"), "install", "--offline", "--no-audit", *project.glob("*.tgz"), cwd=project)
    assert [path.name for path in project.glob("node_modules/[!.]*")] == ["hived-client"]
    return project


def run_in_node(project, name, code, env):
    need_packages("tests/interfaces/node")
    (source := project / name).write_text(code)
    if source.suffix == ".ts":
        types = ["--types", "node", "--typeRoots", ROOT / "tests/interfaces/node/node_modules/@types", "--skipLibCheck"]
        run(
            ROOT / "clients/typescript/node_modules/.bin/tsc",
            "--strict",
            "--module",
            "nodenext",
            *types,
            name,
            cwd=project,
        )
    run(need("node"), source.with_suffix(".js"), env=env)


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_work(page, request, start_daemon, env_of, tmp_path):
    is_operators = "<!-- examples: operator -->" in page.read_text()
    org = start_daemon().operator if is_operators else request.getfixturevalue("org")
    (folder := tmp_path / "work").mkdir()
    for name in ("proto", "examples"):
        (folder / name).symlink_to(ROOT / name)
    log, running = tmp_path / "output", {}
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        for block in blocks_of(page):
            language, name = block.info, f"line-{block.map[0] + 1}.{block.info}"
            code = block.content.replace(DEFAULT_GRPC, org.daemon.grpc)
            code = code.replace(DEFAULT_HTTP, org.daemon.url.removeprefix("http://"))
            for tool in ("curl", "grpcurl", "jq", "node"):
                if language == "sh" and tool in code.split():
                    need(tool)
            if language in PARSERS:
                PARSERS[language](code)
            elif language in INTERPRETERS:
                if language not in running:
                    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": output, "text": True}
                    started = subprocess.Popen(INTERPRETERS[language], cwd=folder, env=env_of(org), **pipes)
                    running[language] = stack.enter_context(started)
                (tmp_path / name).write_text(code)
                print(tmp_path / name, file=running[language].stdin, flush=True)
                assert running[language].stdout.readline(), f"{name} failed:\n{log.read_text()[-3000:]}"
            else:
                run_in_node(request.getfixturevalue("node_project"), name, code, env_of(org))
