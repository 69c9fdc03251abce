"""Reads a script as JSON on standard input, runs it and prints what happened as JSON."""

import json
import shutil
import socket
import sys
from pathlib import Path

from . import run
from .launch import LAUNCHERS
from .model import Model
from .script import Script
from .server import serve


def main() -> None:
    script = Script(**json.load(sys.stdin))
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        sys.exit("the driver runs only in a network namespace of its own")
    node = shutil.which("node") or sys.exit("node is not on PATH; scripts/test installs it")
    # Codex objects to a home inside its temporary directory.
    temporary = Path(script.home, "tmp")
    temporary.mkdir(exist_ok=True)

    model = Model(script)
    argv, variables = LAUNCHERS[script.agent](script, serve(model))
    argv += script.args
    path = [f"{script.agents_dir}/node_modules/.bin", str(Path(node).parent)]
    variables |= {"TMPDIR": str(temporary), "SHELL": "/bin/bash", "TERM": "xterm-256color"}
    variables |= script.variables
    variables["PATH"] = ":".join([*path, variables["PATH"]])

    if script.terminal is None:
        shown = run.headless(script, argv, variables)
    else:
        shown = run.in_terminal(script, argv, variables, script.terminal)
    json.dump({"results": model.results, "shown": shown}, sys.stdout)


main()
