"""Types answers to `ask` at a pseudo-terminal. Usage: terminal.py FLOWC"""

import json
import os
import pty
import select
import subprocess
import sys
import tempfile
from pathlib import Path

FLOW = """
nodes:
  main: {type: start, label: Main, next: hello}
  hello: {type: say, text: Welcome., next: name}
  name: {type: ask, prompt: Your name?, next: keep}
  keep: {type: var, set: {guest: "{ result }"}, next: party}
  party:
    type: ask
    prompt: How many, {{ guest }}?
    extract: [{name: people, dataType: number, isRequired: true}]
    retry: {attempts: 2}
    next: done
  done: {type: end, return: "{ [guest, people] }"}
"""
END_OF_INPUT = b"\x04"


def converse(folder: str, arguments: list[str], turns: list[tuple[str, bytes]], status: int) -> dict[str, object]:
    """Each turn is all that the screen must have gained, and what is then typed. Gives what is printed on stdout."""
    keyboard, terminal = pty.openpty()
    command = [Path(sys.argv[1]).resolve(), *arguments]
    with subprocess.Popen(command, cwd=folder, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as flowc:
        try:
            for shown, typed in turns:
                screen = b""
                while not screen.endswith(b"> ") and select.select([keyboard], [], [], 60)[0]:
                    screen += os.read(keyboard, 4096)
                assert screen.decode(errors="replace").replace("\r", "") == shown, screen
                os.write(keyboard, typed)
            printed: dict[str, object] = json.loads(flowc.communicate(timeout=60)[0])
        finally:
            flowc.kill()
    assert flowc.returncode == status, printed
    return printed


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "t.flow.yaml").write_text(FLOW)
    name = ("Welcome.\nYour name?\n> ", "Zoë\n".encode())

    turns = [name, ("Zoë\nHow many, Zoë?\n> ", b"a few\n"), ("a few\nHow many, Zoë?\n> ", b"4\n")]
    assert converse(folder, ["run", "."], turns, 0)["result"] == ["Zoë", 4]
    assert not Path(folder, ".flowc").exists()

    left = converse(folder, ["run", "."], [name, ("Zoë\nHow many, Zoë?\n> ", END_OF_INPUT)], 3)
    assert converse(folder, ["resume", str(left["run"])], [("How many, Zoë?\n> ", b"2\n")], 0)["result"] == ["Zoë", 2]
print("ok")
