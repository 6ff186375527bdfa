"""Every shape of log gives the same fix."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hived.domain.errors import InvalidArgument
from hived.files.transcript import read_transcript
from hived.runs import reading
from hived.runs.findings import MAX_CHARS
from tests.runs import runs
from tests.runs.runs import answers, findings, fixes, says

ASK = answers("The build is failing.")
SCRIPTS = runs.load()


def clean_and_check(call, result):
    """A failing check, a change and a passing check, in the shape that two functions give."""
    acts = [("make check", "error: stale object", 2), ("make clean", "", 0), ("make check", "ok", 0)]
    return [ASK, *(m for n, (line, text, code) in enumerate(acts) for m in (call(n, line), result(n, text, code)))]


def gemini(n, **outcome):
    call = {"id": f"c{n}", "name": "run_shell_command", "args": {"command": f"make {'clean' if n == 1 else 'check'}"}}
    return {"id": f"m{n}", "type": "gemini", "content": "", "toolCalls": [call | outcome]}


def shown(text, code):
    return f"Command: make\nOutput: {text}\nError: (none)\nExit Code: {code}"


OTHER_SHAPES = {
    "OpenAI's older function calls": (
        lambda n, line: {"role": "assistant", "function_call": {"name": "sh", "arguments": json.dumps({"cmd": line})}},
        lambda n, text, code: {"role": "function", "name": "sh", "content": text},
    ),
    "OpenAI's custom tools": (
        lambda n, line: {"role": "assistant", "tool_calls": [{"id": n, "custom": {"name": "shell", "input": line}}]},
        lambda n, text, code: {"role": "tool", "tool_call_id": n, "content": [{"type": "text", "text": text}]},
    ),
    "OpenAI's shell tool": (
        lambda n, line: {"type": "shell_call", "call_id": n, "action": {"commands": [line]}},
        lambda n, text, code: {
            "type": "shell_call_output",
            "call_id": n,
            "output": [{"stdout": text, "stderr": "", "outcome": {"type": "exit", "exit_code": code}}],
        },
    ),
    "Anthropic's code execution": (
        lambda n, line: says([{"type": "server_tool_use", "id": n, "name": "bash", "input": {"command": line}}]),
        lambda n, text, code: says(
            [
                {
                    "type": "bash_code_execution_tool_result",
                    "tool_use_id": n,
                    "content": {"stderr": text, "return_code": code},
                }
            ]
        ),
    ),
    "codex exec": (
        lambda n, line: {"type": "item.started", "item": {"type": "command_execution", "command": line}},
        lambda n, text, code: {
            "type": "item.completed",
            "item": {
                "id": n,
                "type": "command_execution",
                "command": f"/bin/bash -lc '{'make clean' if n == 1 else 'make check'}'",
                "aggregated_output": text,
                "exit_code": code,
            },
        },
    ),
    "OpenHands events": (
        lambda n, line: {"id": n, "source": "agent", "message": "Running", "action": "run", "args": {"command": line}},
        lambda n, text, code: {
            "source": "agent",
            "cause": n,
            "observation": "run",
            "content": text,
            "extras": {"metadata": {"exit_code": code}},
        },
    ),
    "LangChain": (
        lambda n, line: {
            "type": "ai",
            "data": {"type": "ai", "tool_calls": [{"name": "sh", "args": {"command": line}}]},
        },
        lambda n, text, code: {"type": "tool", "data": {"type": "tool", "content": text}},
    ),
    "LangChain's dumps": (
        lambda n, line: {"lc": 1, "kwargs": {"type": "ai", "tool_calls": [{"name": "sh", "args": {"command": line}}]}},
        lambda n, text, code: {"lc": 1, "kwargs": {"type": "tool", "content": text}},
    ),
    "the OpenHands SDK": (
        lambda n, line: {
            "source": "agent",
            "thought": [{"type": "text", "text": "Next."}],
            "action": {"command": line},
            "tool_call": {"id": n, "name": "terminal", "arguments": json.dumps({"command": line})},
        },
        lambda n, text, code: {
            "source": "environment",
            "id": "event",
            "tool_call_id": n,
            "observation": {"content": [{"type": "text", "text": text}], "exit_code": code},
        },
    ),
    "Copilot CLI": (
        lambda n, line: {
            "type": "assistant.message",
            "data": {
                "content": "",
                "toolRequests": [{"toolCallId": n, "name": "bash", "arguments": {"command": line}}],
            },
        },
        lambda n, text, code: {
            "type": "tool.execution_complete",
            "data": {
                "toolCallId": n,
                "success": True,
                "result": {"content": f"{text}\n<exited with exit code {code}>"},
            },
        },
    ),
    "Pydantic AI": (
        lambda n, line: {
            "kind": "response",
            "parts": [
                {"part_kind": "tool-call", "tool_name": "sh", "args": json.dumps({"cmd": line}), "tool_call_id": n}
            ],
        },
        lambda n, text, code: {
            "kind": "request",
            "parts": [{"part_kind": "retry-prompt" if code else "tool-return", "content": text, "tool_call_id": n}],
        },
    ),
    "the Vercel AI SDK": (
        lambda n, line: says([{"type": "tool-call", "toolCallId": n, "toolName": "sh", "input": {"command": line}}]),
        lambda n, text, code: {
            "role": "tool",
            "content": [
                {
                    "type": "tool-result",
                    "toolCallId": n,
                    "output": {"type": "error-text" if code else "text", "value": text},
                }
            ],
        },
    ),
    "the Vercel AI SDK's UI messages": (
        lambda n, line: {"role": "assistant", "parts": [{"type": "step-start"}]},
        lambda n, text, code: {
            "role": "assistant",
            "parts": [
                {"type": "tool-sh", "toolCallId": n, "input": {"command": f"make {'clean' if n == 1 else 'check'}"}}
                | (
                    {"state": "output-error", "errorText": text}
                    if code
                    else {"state": "output-available", "output": text}
                )
            ],
        },
    ),
    "Gemini CLI, which writes a message again when it has its result": (
        lambda n, line: gemini(n),
        lambda n, text, code: gemini(n, result=[{"functionResponse": {"response": {"output": shown(text, code)}}}]),
    ),
    "OpenCode": (
        lambda n, line: {"info": {"role": "assistant"}, "parts": [{"type": "step-start"}]},
        lambda n, text, code: {
            "info": {"role": "assistant"},
            "parts": [
                {
                    "type": "tool",
                    "tool": "bash",
                    "callID": n,
                    "state": {
                        "input": {"command": f"make {'clean' if n == 1 else 'check'}"},
                        "output": text,
                        "metadata": {"exit": code},
                    },
                }
            ],
        },
    ),
    "ATIF": (
        lambda n, line: {"source": "agent", "message": "Next."},
        lambda n, text, code: {
            "source": "agent",
            "tool_calls": [
                {
                    "tool_call_id": n,
                    "function_name": "bash",
                    "arguments": {"command": f"make {'clean' if n == 1 else 'check'}"},
                }
            ],
            "observation": {"results": [{"source_call_id": n, "content": text}]},
        },
    ),
    "ShareGPT with JSON in tags": (
        lambda n, line: {
            "from": "gpt",
            "value": f'<tool_call>\n{{"name": "terminal", "arguments": {{"command": "{line}"}}}}\n</tool_call>',
        },
        lambda n, text, code: {"from": "tool", "value": f"<tool_response>\n{text}\n</tool_response>"},
    ),
    "ReAct": (
        lambda n, line: says(f"Thought: Next.\nAction: terminal\nAction Input: {line}"),
        lambda n, text, code: answers(f"Observation:\n{text}"),
    ),
    "roles with stray spaces and capitals": (
        lambda n, line: {"role": " Assistant ", "content": f"```sh\n{line}\n```"},
        lambda n, text, code: {"role": "USER\u00a0", "content": text},
    ),
    "command tags": (
        lambda n, line: says(f"Next.\n<command>\n{line}\n</command>"),
        lambda n, text, code: answers(f"<returncode>{code}</returncode>\n<output>\n{text}\n</output>"),
    ),
    "a person at the terminal": (
        lambda n, line: says(f"Run this:\n```sh\n{line}\n```"),
        lambda n, text, code: answers(f"I ran it:\n```\n{text}\n```"),
    ),
    "a terminal in a fence": (
        lambda n, line: says(f"```console\n$ {line}\n{['error: stale object', 'removed', 'ok'][n]}\n```"),
        lambda n, text, code: says("Going on."),
    ),
}


@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_other_shapes_give_the_same_fix(shape):
    [(verification, content)] = fixes(clean_and_check(*OTHER_SHAPES[shape]))
    assert verification == "verified"
    assert content.startswith('The build is failing. Error: "error: stale object". Fix: ran `')
    assert "make clean" in content


@pytest.mark.parametrize(
    ("message", "complaint"),
    [({"role": "asistant", "content": "Done."}, "'asistant' is not known"), ({"content": "Done."}, "is missing")],
)
def test_a_message_with_no_known_speaker_is_refused(message, complaint):
    with pytest.raises(InvalidArgument, match=rf"messages\[1\].role: {complaint}"):
        findings([ASK, message])


RULE = "From now on run ruff before committing."


@pytest.mark.parametrize(
    "message",
    [
        {"type": "user.message", "data": {"content": RULE, "transformedContent": f"<reminder>x</reminder>{RULE}"}},
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": RULE}]},
        {"role": "user", "message": {"content": [{"type": "text", "text": f"<user_query>\n{RULE}\n</user_query>"}]}},
        {"$set": {"messages": [{"id": "1", "type": "user", "content": [{"text": RULE}]}]}},
        {"type": "human", "content": RULE, "id": None, "additional_kwargs": {}},
    ],
)
def test_each_tool_s_user_is_heard(message):
    assert [found.content for found in findings([message])] == [RULE]


def test_what_was_rewound_teaches_nothing():
    said = [{"id": str(n), "type": "user", "content": text} for n, text in enumerate(["I live in Oslo.", RULE])]
    assert [found.content for found in findings([*said, {"$rewindTo": "1"}])] == ["I live in Oslo."]


REPORT = "The root cause was that `limit` had no default. Fixed by setting `limit = 10`."


def test_cursor_s_log_has_no_results_and_so_verifies_nothing():
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": "io.py", "old_string": "a", "new_string": "b"}}
    test = {"type": "tool_use", "name": "Shell", "input": {"command": "pytest"}}
    turns = [("user", "Uploads crash."), ("assistant", [test, edit, test]), ("assistant", REPORT)]
    log = [{"role": role, "message": {"content": content}} for role, content in turns]
    assert fixes([*log, {"type": "turn_ended"}]) == [("assumed", f"Uploads crash. {REPORT} Changed: io.py.")]


@pytest.mark.parametrize(("ending", "stands"), [("", True), ("#### /undo\n> Removed: 1a2b fix limit", False)])
def test_aider_s_history(ending, stands):
    history = f"""
# aider chat started at 2026-03-01 10:00:00

> Aider v0.80.0

#### /add app/io.py
> Added app/io.py to the chat

#### Uploads crash.

{REPORT}

app/io.py
```python
<<<<<<< SEARCH
limit = None
=======
limit = 10
>>>>>>> REPLACE
```

> Tokens: 2k sent, 90 received.
> Applied edit to app/io.py

{ending}"""
    run, _ = read_transcript(io.BytesIO(history.encode()), "utf-8")
    assert fixes(run["messages"]) == [("assumed", f"Uploads crash. {REPORT} Changed: app/io.py.")] * stands


def test_codex_s_calls_from_javascript_are_read():
    patch = json.dumps("*** Begin Patch\n*** Update File: io.py\n-limit = None\n+limit = 10\n*** End Patch")
    call = {"type": "custom_tool_call", "name": "exec", "input": f"await tools.apply_patch({patch});"}
    assert fixes([answers("Uploads crash."), call]) == [
        ("assumed", "Uploads crash. Fix: in io.py changed `limit = None` to `limit = 10`.")
    ]


def test_an_edit_block_that_was_refused_is_no_part_of_the_fix():
    def block(new):
        return says(f"app/io.py\n```python\n<<<<<<< SEARCH\nlimit = None\n=======\n{new}\n>>>>>>> REPLACE\n```")

    refusal = answers("# 1 SEARCH/REPLACE block failed to match!")
    assert fixes([answers("Uploads crash."), block("limit = 9"), refusal, block("limit = 10")]) == [
        ("assumed", "Uploads crash. Fix: in app/io.py changed `limit = None` to `limit = 10`.")
    ]


def test_results_of_parallel_calls_are_matched_by_id():
    first, failure, change, changed, check, passed = runs.build(
        "U: Broken.\n$ make check\nerror: stale\n! 2\n$ make clean\n$ make check\nok"
    )[2:]
    both = {"role": "assistant", "tool_calls": change["tool_calls"] + check["tool_calls"]}
    assert fixes([ASK, first, failure, both, passed, changed])[0][0] == "verified"


def test_a_windowed_editor_s_edit_names_its_file():
    window = "[File: /repo/main.py (3 lines total)]\n1:def gap(a, b):\n2:    return {}\n3:\nbash-$"
    [(verification, content)] = fixes(
        [
            answers("Here is a demonstration.\n--- DEMONSTRATION ---\nISSUE: Old bug\n--- END OF DEMONSTRATION ---"),
            answers("We're solving this.\nISSUE:\ngap is negative\n\nINSTRUCTIONS:\nAlways reproduce the bug first."),
            *(says("```\nopen main.py\n```"), answers(window.format("a - b"))),
            says("```\nedit 2:2\nreturn oops(\nend_of_edit\n```"),
            answers("Your proposed edit has introduced new syntax error(s).\n" + window.format("oops(")),
            *(says("```\nedit 2:2\n    return abs(a - b)\nend_of_edit\n```"), answers(window.format("abs(a - b)"))),
            *(
                says("```\npython main.py\n```"),
                answers("Your command ran successfully and did not produce any output."),
            ),
        ]
    )
    assert verification == "assumed"
    assert content == "gap is negative. Fix: in /repo/main.py wrote `return abs(a - b)`."


NAMES = "role content type text tool_calls function arguments name id input command path message output exit_code edits"
WORDS = st.sampled_from(
    [
        *("user", "assistant", "tool", "tool_use", "tool_result", "function_call", "edit", "bash", "", "{", "\0"),
        *("It is broken", "```sh\nrm x\n```", "error: x y", "edit 1:2\nx", "sudo", "ssh a ", "> x", "git stash", "tee"),
    ]
)
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(runs.SHAPES), st.randoms(use_true_random=False), st.lists(VALUES, min_size=1, max_size=4))
def test_a_damaged_log_is_read_or_refused(shape, random, values):
    messages = random.choice(SCRIPTS).messages(shape)
    for value in values:
        holder = random.choice(messages)
        while (
            isinstance(inner := holder.get(key := random.choice(list(holder))), dict | list) and random.random() < 0.8
        ):
            inner = inner[0] if isinstance(inner, list) and inner else inner
            if not (isinstance(inner, dict) and inner):
                break
            holder = inner
        holder[key] = value
    try:
        read = reading.read(messages, for_model=True)
    except InvalidArgument as error:
        assert str(error).startswith("messages")
    else:
        assert all(0 < len(found.content) <= MAX_CHARS for found in read.findings)
