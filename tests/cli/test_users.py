"""End users, bound keys and the audit log from the command line."""

import json
import os
import subprocess
import sys


def test_one_users_data_is_exported_and_erased(hived):
    hived("remember", "Refunds take five days.")
    hived("remember", "Wants refunds as credit.", "--user", "ada", "-k", "preference", "-m", "ticket=7")
    hived("remember", "Wants refunds to the card.", "--user", "bo")
    hived("remember", "Would be shared with all.", "--user", "", code=2)
    assert "credit" in hived.out("recall", "refunds", "-u", "ada") and "Wants" not in hived.out("recall", "refunds")
    assert hived.contents("-m", "ticket=7") == [json.loads(hived.out("export", "--user", "ada"))["content"]]
    hived("forget", "--user", "", "--kind", "learning", code=2)
    assert "Forgot 1 memory" in hived.out("forget", "--user", "ada")
    assert hived.json("users", "list") == {"users": {"bo": 1}, "userCount": 1}
    assert hived.out("audit").splitlines()[1].split()[2:4] == ["forget", "1"]


def test_users_are_moved_out_of_source_refs(hived):
    for ref in ("customer:ada", "customer:bo", "shop"):
        hived("remember", "Prefers email.", "--source-ref", ref)
    hived("users", "move", code=2)
    assert "2 users" in hived.out("users", "move", "--prefix", "customer:", "--dry-run")
    assert hived.json("users", "move", "--prefix", "customer:")["moved"] == 2
    names = {(memory["user"], memory["sourceRef"]) for memory in hived.json("list")["memories"]}
    assert names == {("ada", ""), ("bo", ""), ("", "shop")}


def test_a_bound_key_shows_its_limits_and_keeps_to_them(hived):
    key = hived.out("keys", "create", "-r", "contributor", "--user", "ada", "--max-importance", 7, "--ttl", "1h")
    for shown in (hived.out("keys", "list"), hived.out("status", HIVED_API_KEY=key)):
        assert "user=ada max_importance=7" in shown
    hived("remember", "x", "--user", "bo", code=4, HIVED_API_KEY=key)


def test_mem0s_user_id_is_imported_as_the_user(hived, tmp_path):
    records = [{"memory": "Likes tea", "hash": "0", "user_id": user} for user in ("ada", "bo")]
    (file := tmp_path / "mem0.json").write_text(json.dumps({"results": records}))
    hived("import", file)
    assert [(memory["user"], memory["sourceRef"]) for memory in hived.json("list")["memories"]] == [
        ("bo", ""),
        ("ada", ""),
    ]


def test_an_expired_memory_is_forgotten_by_its_id(hived):
    expired = hived.out("remember", "Was here.", "--expires", "2001-01-01")
    assert "Forgot 1 memory" in hived.out("forget", expired)
    assert hived.contents("--state", "pruned") == []


def test_any_text_prints_whatever_encoding_the_locale_names(hived):
    hived("remember", text := "Traffic goes web-01 → db-01 (数据库).")
    command, env = [sys.executable, "-m", "hived", "recall", "where does traffic go?"], {"PYTHONIOENCODING": "cp1252"}
    assert text in subprocess.check_output(command, env=os.environ | hived.env | env).decode()
