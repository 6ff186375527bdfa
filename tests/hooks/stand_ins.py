"""Stand-ins for the four tools. Each writes its log and sends its events in the forms that its documentation gives."""

import json
import re
import sys
import uuid


class StandIn:
    """One conversation. It runs only the hooks that its settings name, and collects their context in `given`."""

    def __init__(self, laptop, folder):
        self.laptop, self.folder, self.id = laptop, folder, str(uuid.uuid4())
        self.log, self.given = laptop.home / f"{self.id}.jsonl", []
        self.log.touch()

    def fire(self, event, **fields):
        hooks = json.loads((self.laptop.home / self.settings).read_text())["hooks"]
        for entry in hooks.get(event, ()):
            if re.search(entry.get("matcher", ""), fields.get("tool_name", "")):
                for handler in entry.get("hooks", [entry]):
                    assert handler["command"].endswith(f"hived hook {self.name}")
                    text = json.dumps(self.common() | {"hook_event_name": event} | fields)
                    done = self.laptop.run(sys.executable, "-P", "-m", "hived", "hook", self.name, input=text)
                    assert not done.stderr
                    self.given += filter(None, [self.context_in(event, json.loads(done.stdout))])

    def common(self):
        return {"session_id": self.id, "transcript_path": str(self.log), "cwd": str(self.folder)}

    def context_in(self, event, reply):
        if reply:
            assert event in ("SessionStart", self.prompt_event, self.result_event)
            context = reply["hookSpecificOutput"]["additionalContext"]
            assert reply == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
            return context
        return None

    def write(self, *records):
        with self.log.open("a") as log:
            log.writelines(json.dumps(record) + "\n" for record in records)

    def start(self, source="startup"):
        self.fire("SessionStart", source=source)

    def compact(self):
        self.fire("PreCompact", trigger="auto")
        self.start("compact")

    def take(self):
        """What the model has been given since the last call."""
        given, self.given = "\n".join(self.given), []
        return given


class ClaudeCode(StandIn):
    name, settings = "claude-code", ".claude/settings.json"
    prompt_event, result_event = "UserPromptSubmit", "PostToolUseFailure"

    def message(self, role, content):
        self.write({"type": role, "cwd": str(self.folder), "message": {"role": role, "content": content}})

    def prompt(self, text):
        self.fire("UserPromptSubmit", prompt=text)
        self.message("user", text)

    def call(self, name, arguments, output, failed=False):
        call_id = uuid.uuid4().hex
        self.message("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
        self.message("user", [{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}])
        if failed:
            self.fire("PostToolUseFailure", tool_name=name, tool_input=arguments, error=output, is_interrupt=False)

    def shell(self, command, output, code=0):
        self.call("Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, bool(code))

    def edit(self, path, old, new):
        self.call("Edit", {"file_path": f"{self.folder}/{path}", "old_string": old, "new_string": new}, "Updated.")

    def stop(self, report):
        self.fire("Stop", stop_hook_active=False, last_assistant_message=report)
        # The report may reach the log only after the hook has run.
        self.message("assistant", [{"type": "text", "text": report}])


class Codex(StandIn):
    name, settings = "codex", ".codex/hooks.json"
    prompt_event, result_event = "UserPromptSubmit", "PostToolUse"

    def items(self, *items):
        self.write(*({"type": "response_item", "payload": item} for item in items))

    def prompt(self, text):
        self.fire("UserPromptSubmit", prompt=text, turn_id="1")
        self.items({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})

    def shell(self, command, output, code=0):
        call = {"call_id": uuid.uuid4().hex}
        self.items(
            {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command}), **call},
            {"type": "function_call_output", "output": f"Process exited with code {code}\nOutput:\n{output}", **call},
        )
        self.fire("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=output)

    def edit(self, path, old, new):
        call, patch = {"call_id": uuid.uuid4().hex}, f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}"
        self.items(
            {"type": "custom_tool_call", "name": "apply_patch", "input": f"{patch}\n*** End Patch", **call},
            {"type": "custom_tool_call_output", "output": f"Success. Updated the following files:\nM {path}", **call},
        )

    def stop(self, report):
        self.items({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": report}]})
        self.fire("Stop", stop_hook_active=False, last_assistant_message=report)


class Cursor(StandIn):
    name, settings = "cursor", ".cursor/hooks.json"

    def common(self):
        return {"conversation_id": self.id, "workspace_roots": [str(self.folder)], "transcript_path": None}

    def context_in(self, event, reply):
        if event in ("sessionStart", "postToolUse", "postToolUseFailure"):
            assert reply.keys() <= {"additional_context"}
        else:
            assert reply == ({"continue": True} if event == "beforeSubmitPrompt" else {})
        return reply.get("additional_context")

    def start(self):
        self.fire("sessionStart", session_id=self.id, is_background_agent=False)

    def prompt(self, text):
        self.fire("beforeSubmitPrompt", prompt=text, attachments=[])
        self.fire("postToolUse", tool_name="Read", tool_input={"path": "README.md"}, tool_output="{}")

    def shell(self, command, output, code=0):
        result = json.dumps({"exitCode": code, "stdout": output})
        call = {"tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        self.fire("postToolUse", tool_name="Shell", tool_output=result, **call)

    def edit(self, path, old, new):
        self.fire("afterFileEdit", file_path=f"{self.folder}/{path}", edits=[{"old_string": old, "new_string": new}])

    def compact(self):
        self.fire("preCompact", trigger="auto")

    def stop(self, report):
        self.fire("afterAgentResponse", text=report)
        self.fire("stop", status="completed", loop_count=0)


class Gemini(StandIn):
    name, settings = "gemini", ".gemini/settings.json"
    prompt_event, result_event = "BeforeAgent", "AfterTool"

    def message(self, kind, content, **fields):
        self.write({"id": uuid.uuid4().hex, "type": kind, "content": content, **fields})

    def prompt(self, text):
        self.fire("BeforeAgent", prompt=text)
        self.message("user", [{"text": text}])
        self.fire("PreCompress", trigger="auto")  # Sent before each call of the model.

    def call(self, name, arguments, output):
        call = {"id": uuid.uuid4().hex, "name": name}
        result = [{"functionResponse": {**call, "response": {"output": output}}}]
        self.message("gemini", "", toolCalls=[{**call, "args": arguments, "result": result, "status": "success"}])
        self.fire("AfterTool", tool_name=name, tool_input=arguments, tool_response={"llmContent": output})

    def shell(self, command, output, code=0):
        text = f"Output: {output}" + f"\nExit Code: {code}" * bool(code) + "\nProcess Group PGID: 4242"
        self.call("run_shell_command", {"command": command}, f"<untrusted_context>\n{text}\n</untrusted_context>")

    def edit(self, path, old, new):
        arguments = {"file_path": f"{self.folder}/{path}", "old_string": old, "new_string": new}
        self.call("replace", arguments, f"Successfully modified file: {path} (1 replacements).")

    def compact(self):
        self.fire("PreCompress", trigger="manual")

    def stop(self, report):
        self.message("gemini", report)
        self.fire("AfterAgent", prompt="", prompt_response=report, stop_hook_active=False)


STAND_INS = {kind.name: kind for kind in (ClaudeCode, Codex, Cursor, Gemini)}
