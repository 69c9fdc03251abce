"""The scripted model: each request that offers tools gets the next step."""

import json
import subprocess
import uuid
from dataclasses import dataclass

from .script import Script, ToolInput, tool_call


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    input: ToolInput


@dataclass(frozen=True)
class Reply:
    """Calls a tool, or else says `text` and ends the turn."""

    id: str
    call: ToolCall | None = None
    text: str = "Done."


class Model:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.results: list[str | None] = [None] * len(script.steps)
        self._steps = enumerate(script.steps)
        self._step_of_call: dict[str, int] = {}

    def receive(self, call_id: str, output: object) -> None:
        """Keeps what the agent reported of a call. Some agents add to the call's id."""
        for known, index in self._step_of_call.items():
            if known in call_id and self.results[index] is None:
                self.results[index] = _as_text(output)

    def reply(self, offered: list[str]) -> Reply:
        reply_id = uuid.uuid4().hex[:12]
        # A request without tools asks for a title or a route.
        for index, step in self._steps if offered else []:
            if "person" in step:
                self.results[index] = self._run_as_person(step["person"])
            elif "say" in step:
                self.results[index] = ""
                return Reply(reply_id, text=step["say"])
            else:
                call = ToolCall(f"call_{reply_id}", *tool_call(self.script, step, offered))
                self._step_of_call[call.id] = index
                return Reply(reply_id, call)
        return Reply(reply_id)

    def _run_as_person(self, command: str) -> str:
        done = subprocess.run(
            ["/bin/sh", "-ec", command],
            cwd=self.script.cwd,
            env=self.script.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return done.stdout + (f"--- exit {done.returncode}" if done.returncode else "")


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(_as_text(part) for part in value)
    if isinstance(value, dict):
        return str(value["text"]) if "text" in value else json.dumps(value)
    return str(value or "")
