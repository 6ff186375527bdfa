"""Installing twice changes nothing, and removing gives back the settings as they were."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hived.domain.errors import InvalidArgument
from hived.hooks import health, installing, settings_text
from hived.hooks.project import project_of
from hived.hooks.tools import TOOLS

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}
SETTINGS = [
    None,
    "",
    "{\n}",
    '{"hooks": {}}',
    '{"hooks":{"Stop":[],"stop":[],"AfterAgent":[]},"model":"x"}',
    '\ufeff{\r\n\t"env": {"A": "é // \\" }"}\r\n}\r\n',
    '// mine\n{\n  "theme": "dark", /* b */\n  "hooks": { // none yet\n  } // last\n}\n',
    json.dumps({"version": 1, "hooks": {"Stop": [THEIRS], "stop": [{"command": "x"}], "Other": [THEIRS]}}, indent=4),
]


def saved(tool, text):
    file = TOOLS[tool].settings_file()
    if text is not None:
        file.parent.mkdir()
        file.write_bytes(text.encode())
    return file


@pytest.mark.parametrize("text", SETTINGS)
@pytest.mark.parametrize("tool", TOOLS)
def test_removing_restores_every_byte(tool, text):
    file = saved(tool, text)
    assert installing.install(tool, {})
    installed = file.read_bytes()
    settings = settings_text.parse(installed.decode())
    assert all(f"hook {tool}" in json.dumps(settings["hooks"][event]) for event in TOOLS[tool].moments)
    assert settings.get("version") == 1 or tool != "cursor"
    assert not installing.install(tool, {}) and file.read_bytes() == installed
    assert installing.remove(tool) and not installing.remove(tool)
    assert (file.read_bytes().decode() if file.exists() else None) == text


def test_changes_made_since_are_kept():
    file = saved("claude-code", None)
    installing.install("claude-code", {})
    settings = json.loads(file.read_text()) | {"model": "x"}
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    settings["hooks"]["SessionStart"].insert(0, THEIRS)
    file.write_text(json.dumps(settings))
    installing.remove("claude-code")
    kept = {"SessionStart": [THEIRS], "Stop": [{"hooks": THEIRS["hooks"]}]}
    assert json.loads(file.read_text()) == {"hooks": kept, "model": "x"}


def test_a_moved_hived_is_noticed_and_replaced(monkeypatch):
    file = saved("codex", None)
    with monkeypatch.context() as patch:
        patch.setattr(installing, "program", lambda: ["/old place/bin/hived"])
        installing.install("codex", {})
    assert "/old place/bin/hived, which is gone" in health.check("codex")[1]
    installing.install("codex", {})
    assert "old place" not in file.read_text() and file.read_text().count("hook codex") == len(TOOLS["codex"].moments)


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_make_no_sense_are_left_alone(text):
    file = saved("claude-code", text)
    with pytest.raises(InvalidArgument, match="Nothing was changed"):
        installing.install("claude-code", {})
    assert file.read_text() == text


def test_the_command_keeps_a_link_and_writes_no_key_where_git_would_see_it(laptop, org):
    laptop.git(laptop.home, "init", "--quiet")
    (real := laptop.home / "dotfile.json").write_text("{}")
    real.chmod(0o640)
    (link := laptop.home / "moved/settings.json").parent.mkdir()
    link.symlink_to(real)
    laptop.hived("hooks", "install", "claude-code", CLAUDE_CONFIG_DIR=str(link.parent), **org.env)
    assert link.is_symlink() and "hook claude-code" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    assert laptop.hived("hooks", "status").stdout.startswith("ok ")
    laptop.git(laptop.home, "add", "--all")
    laptop.run("git", "grep", "--cached", "-F", org.key, code=1)
    (holder,) = [file for file in laptop.home.glob(".local/**/*") if file.is_file() and org.key in file.read_text()]
    assert holder.stat().st_mode & 0o077 == 0
    laptop.hived("hooks", "remove", "claude-code", CLAUDE_CONFIG_DIR=str(link.parent))
    assert real.read_text() == "{}" and not holder.exists()


values = st.recursive(
    st.none() | st.integers() | st.text('a"/*\\,]}', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(values, min_size=1, max_size=4), st.sampled_from(["", " ", "\n", " // c\n", "/* , */"]), st.data())
def test_any_item_can_be_deleted_from_among_comments(items, gap, data):
    text = '{"list":[' + gap + f"{gap},{gap}".join(map(json.dumps, items)) + gap + "]}"
    assert settings_text.delete(settings_text.add(text, ["list"], None, items), ["list", len(items)]) == text
    index = data.draw(st.integers(0, len(items) - 1))
    shorter = settings_text.delete(text, ["list", index])
    assert settings_text.parse(shorter) == {"list": items[:index] + items[index + 1 :]}
    assert shorter.count("// c") == text.count("// c")


@pytest.mark.parametrize(
    "remote",
    [
        "git@github.com:Acme/Shop.git",
        "github.com:acme/shop",
        "ssh://git@github.com:22/acme/shop.git/",
        "https://x-access-token:p@ss@github.com/acme/shop.git?token=secret",
    ],
)
def test_every_spelling_of_a_remote_names_one_project(laptop, remote):
    assert project_of(str(laptop.clone("shop", remote))) == "github.com/acme/shop"


def test_worktrees_subfolders_and_local_clones_share_a_project(laptop):
    main = laptop.clone("main")
    laptop.git(main, "commit", "--allow-empty", "-m", "first")
    laptop.git(main, "worktree", "add", "../tree")
    laptop.git(laptop.home, "clone", "main", "copy")
    (main / "src").mkdir()
    folders = [str(laptop.home / name) for name in ("main", "main/src", "tree", "copy")]
    assert set(map(project_of, folders)) == {str(main)}
    laptop.git(main, "config", "hived.project", "The Shop")
    assert set(map(project_of, folders)) == {"The Shop"}
    assert project_of("/gone/away") == "/gone/away" and len(project_of("/gone" * 100)) == 256
