"""What a run is asked to do, and how a neutral step is spelt for each agent."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# An object for most tools, and bare text for a patch.
ToolInput = Json | str


@dataclass(frozen=True)
class Script:
    """The fields of `AgentRun` in `src/agent.rs`, which describes them."""

    agent: str
    agents_dir: str
    home: str
    project: str
    cwd: str
    variables: dict[str, str]
    steps: list[Json]
    args: list[str] = field(default_factory=list)
    model: str | None = None
    trust_hooks: bool = True
    terminal: list[Json] | None = None
    timeout: float = 120


def tool_call(script: Script, step: Json, offered: list[str]) -> tuple[str, ToolInput]:
    """The name and input of the agent's tool for a step."""
    if "tool" in step:
        return step["tool"], step["input"]
    if "shell" in step:
        return _shell(script.agent, step["shell"])
    if "read" not in step and (script.agent == "codex" or "apply_patch" in offered):
        return "apply_patch", _patch(step)
    kind = next(kind for kind in ("write", "edit", "read") if kind in step)
    path = str(Path(script.cwd, step[kind]))
    text, old, new = step.get("content"), step.get("old"), step.get("new")
    tools: dict[str, dict[str, tuple[str, Json]]] = {
        "claude": {
            "write": ("Write", {"file_path": path, "content": text}),
            "edit": ("Edit", {"file_path": path, "old_string": old, "new_string": new}),
            "read": ("Read", {"file_path": path}),
        },
        "codex": {"read": _shell("codex", f"cat {shlex.quote(path)}")},
        "gemini": {
            "write": ("write_file", {"file_path": step[kind], "content": text}),
            "edit": (
                "replace",
                {"file_path": path, "instruction": "Edit", "old_string": old, "new_string": new},
            ),
            "read": ("read_file", {"file_path": step[kind]}),
        },
        "copilot": {
            "write": ("create", {"path": path, "file_text": text}),
            "edit": ("edit", {"path": path, "old_str": old, "new_str": new}),
            "read": ("view", {"path": path}),
        },
    }
    return tools[script.agent][kind]


def _shell(agent: str, command: str) -> tuple[str, Json]:
    if agent == "codex":
        return "exec_command", {"cmd": command}
    name = {"claude": "Bash", "gemini": "run_shell_command", "copilot": "bash"}[agent]
    return name, {"command": command, "description": "Scripted step"}


def _patch(step: Json) -> str:
    def marked(sign: str, text: str) -> str:
        return "".join(f"{sign}{line}\n" for line in text.splitlines())

    if "write" in step:
        body = f"*** Add File: {step['write']}\n" + marked("+", step["content"])
    else:
        body = f"*** Update File: {step['edit']}\n@@\n"
        body += marked("-", step["old"]) + marked("+", step["new"])
    return f"*** Begin Patch\n{body}*** End Patch\n"
