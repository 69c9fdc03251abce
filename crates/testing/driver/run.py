"""Runs an agent to its end, headless or in a terminal. Both give what it showed."""

import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from .script import Json, Script


def headless(script: Script, argv: list[str], variables: dict[str, str]) -> str:
    # A file, not a pipe: a background child that keeps a pipe open must not hold us up.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            code: int | str = subprocess.run(
                argv,
                env=variables,
                cwd=script.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=script.timeout,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            code = "timeout"
        output.seek(0)
        return output.read() + (f"--- exit {code}" if code else "")


def in_terminal(
    script: Script, argv: list[str], variables: dict[str, str], turns: list[Json]
) -> str:
    """Waits for each turn's text to be on the screen, and then presses its keys."""

    def tmux(*args: str) -> str:
        socket = Path(variables["TMPDIR"], "tmux")
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket), *args]
        return subprocess.check_output(command, env=variables, stdin=subprocess.DEVNULL, text=True)

    def screen() -> str:
        return re.sub(r"\n\s*\n", "\n", tmux("capture-pane", "-p"))

    command = f"{shlex.join(argv)}; sleep {script.timeout}"
    tmux("new-session", "-d", "-x", "200", "-y", "70", "-c", script.cwd, command)
    deadline = time.monotonic() + script.timeout
    shown = ""
    for turn in turns:
        while turn["wait"] not in screen():
            if time.monotonic() > deadline:
                return f"{shown}{screen()}--- exit timeout"
            time.sleep(0.1)
        shown += screen()
        for key in turn["keys"]:
            # A dialog ignores the keys that arrive just after it opens.
            time.sleep(1)
            tmux("send-keys", key)
    return shown
