"""Uses flowc at a pseudo-terminal: answers to `ask`, a chat, Ctrl-C, colour and escapes in data. Usage: terminal.py FLOWC"""

import fcntl
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager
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


def read_prompt(keyboard: int) -> str:
    """What the screen gains up to the next prompt."""
    screen = b""
    while not visible(screen).endswith("> ") and select.select([keyboard], [], [], 60)[0]:
        screen += os.read(keyboard, 4096)
    return visible(screen)


def visible(screen: bytes) -> str:
    """The text without the codes that move the cursor."""
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", screen.decode(errors="replace"))


@contextmanager
def editing(folder: str, arguments: list[str], term: str = "xterm") -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """Starts a command as a shell does, with a controlling terminal. Gives the process and the keyboard."""
    keyboard, terminal = pty.openpty()
    mode = termios.tcgetattr(terminal)
    with subprocess.Popen(
        [Path(sys.argv[1]).resolve(), *arguments],
        cwd=folder,
        env={"TERM": term},
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509 (this program has one thread)
    ) as flowc:
        try:
            yield flowc, keyboard
        finally:
            flowc.kill()
    assert termios.tcgetattr(terminal) == mode, "the terminal was left in raw mode"


def type_after(keyboard: int, shown: str, typed: str) -> None:
    """Waits for a prompt on a new line that comes after `shown`, and types there."""
    screen = b""
    while not (shown in visible(screen) and visible(screen).endswith("\n> ")):
        assert select.select([keyboard], [], [], 60)[0], screen
        screen += os.read(keyboard, 65536)
    os.write(keyboard, typed.encode())


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~"


def converse(folder: str, arguments: list[str], turns: list[tuple[str, bytes]], status: int) -> dict[str, object]:
    """Each turn is all that the screen must have gained, and what is then typed. Gives what is printed on stdout."""
    keyboard, terminal = pty.openpty()
    command = [Path(sys.argv[1]).resolve(), *arguments]
    with subprocess.Popen(command, cwd=folder, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as flowc:
        try:
            for shown, typed in turns:
                screen = read_prompt(keyboard)
                assert screen == shown, screen
                os.write(keyboard, typed)
            printed: dict[str, object] = json.loads(flowc.communicate(timeout=60)[0])
        finally:
            flowc.kill()
    assert flowc.returncode == status, printed
    return printed


def screen_of(folder: str, arguments: list[str], interrupt_at: str | None = None, **variables: str) -> str:
    """All that a command writes to its terminal. It gets Ctrl-C once it has written `interrupt_at`."""
    keyboard, terminal = pty.openpty()
    command = [Path(sys.argv[1]).resolve(), *arguments]
    environment = {"TERM": "xterm", **variables}
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=terminal, stdout=terminal, stderr=terminal) as flowc:
        screen = b""
        # The process is polled first, so that what it writes just before it exits is still read.
        while flowc.poll() is None or select.select([keyboard], [], [], 0.05)[0]:
            if select.select([keyboard], [], [], 0.05)[0]:
                screen += os.read(keyboard, 4096)
            if interrupt_at and visible(screen).endswith(interrupt_at):
                flowc.send_signal(signal.SIGINT)
                interrupt_at = None
    return screen.decode()


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "t.flow.yaml").write_text(FLOW)
    name = ("Welcome.\nYour name?\n> ", "Zoë\n".encode())

    turns = [name, ("Zoë\nHow many, Zoë?\n> ", b"a few\n"), ("a few\nHow many, Zoë?\n> ", b"4\n")]
    assert converse(folder, ["run", "."], turns, 0)["result"] == ["Zoë", 4]
    assert not Path(folder, ".flowc").exists()

    left = converse(folder, ["run", "."], [name, ("Zoë\nHow many, Zoë?\n> ", END_OF_INPUT)], 3)
    assert converse(folder, ["resume", str(left["run"])], [("How many, Zoë?\n> ", b"2\n")], 0)["result"] == ["Zoë", 2]

    # The command that flowc suggests after Ctrl-C works as it is printed.
    suggested = screen_of(folder, ["run", ".", "--store", "s.db"], interrupt_at="> ").split("`flowc ")[1].split("`")[0]
    turns = [("Your name?\n> ", b"Ada\n"), ("Ada\nHow many, Ada?\n> ", b"3\n")]
    assert converse(folder, suggested.split(), turns, 0)["result"] == ["Ada", 3]

    # A line that is typed ahead answers nothing, a misfit is asked again, and the supervisor's question is not asked here.
    Path(folder, "t.flow.yaml").write_text(FLOW.replace("retry: {attempts: 2}", "").replace("{type: end, return:", "{type: ask, to: boss, prompt:"))
    again = "few\nerror: the answer does not fit the question, which stays open: people must be a number, but is \"few\"\n"
    turns = [(name[0], b"Al\n7\n"), ("Al\n7\nHow many, Al?\n> ", b"few\n"), (again + "How many, Al?\n> ", b"4\n")]
    assert "'to': 'boss'" in str(converse(folder, ["run", "."], turns, 3)["pending"])

    # A chat ends on Ctrl-D, and a line that is typed ahead cannot answer for the supervisor.
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([Path(sys.argv[1]).resolve(), "chat", "."], cwd=folder, stdin=terminal, stdout=terminal, stderr=terminal) as chat:
        try:
            for shown, typed in [("", b"Hi\n"), ("Your name?", b"Al\n"), ("How many, Al?", b"4\nyes\n"), ("[for boss]", END_OF_INPUT)]:
                assert shown in read_prompt(keyboard)
                os.write(keyboard, typed)
            assert chat.wait(timeout=60) == 3
        finally:
            chat.kill()

    # The line editor takes a long line, keeps a paste together, and has arrow keys and a history.
    Path(folder, "t.flow.yaml").write_text(
        "nodes: {a: {type: start, label: A, next: b}, b: {type: end, return: '{ json.dumps(sys.query) }'}}"
    )
    long, lines = "x" * 6000 + "END", "// one\rtwo\r\nthree"
    with editing(folder, ["chat", "."]) as (flowc, keyboard):
        for typed in ["helo\x1b[Dl\r", "\x1b[A!\r", "dropped\x03", pasted(long) + "\r", pasted(lines) + "\r", "a\rb\r/exit\r"]:
            type_after(keyboard, "", typed)
        sent = [json.loads(line) for line in flowc.communicate(timeout=60)[0].splitlines()]
        assert sent == ["hello", "hello!", long, "// one\ntwo\nthree", "a", "b"], sent

    # A run's questions have the editor too, and it writes nothing to stdout.
    Path(folder, "t.flow.yaml").write_text(FLOW.replace(", {{ guest }}", ""))
    with editing(folder, ["run", "."]) as (flowc, keyboard):
        type_after(keyboard, "Your name?", pasted(long) + "\r7\r")
        type_after(keyboard, "How many?", "4\r")
        assert json.loads(flowc.communicate(timeout=60)[0])["result"] == [long, 4]
    for stop in [signal.SIGINT, signal.SIGTERM]:
        with editing(folder, ["run", ".", "--store", "s.db"]) as (flowc, keyboard):
            type_after(keyboard, "Your name?", "\x03" if stop == signal.SIGINT else "")
            if stop == signal.SIGTERM:
                flowc.terminate()
            assert json.loads(flowc.communicate(timeout=60)[0])["status"] == "interrupted" and flowc.returncode == -stop

    # Without the editor, a line that the terminal has cut is refused.
    with editing(folder, ["run", "."], term="dumb") as (flowc, keyboard):
        type_after(keyboard, "Your name?", long + "\n")
        type_after(keyboard, "was not sent", "\x04")
        assert json.loads(flowc.communicate(timeout=60)[0])["pending"][0]["node"] == "name"

    Path(folder, "t.flow.yaml").write_text(
        "nodes: {a: {type: start, label: A, next: b}, b: {type: say, text: $<dictionary.s>, next: c}, "
        "c: {type: fail, message: $<dictionary.s>}}"
    )
    Path(folder, "in.json").write_text(json.dumps({"s": "\x1b[2J\x9b2J\x7f"}))
    for flag in ["--input", "--each"]:
        screen = screen_of(folder, ["run", ".", flag, "in.json"], NO_COLOR="1")
        assert r"\u001b[2J\u009b2J\u007f" in screen and not set(screen) & set("\x1b\x9b\x7f"), screen
    assert "\x1b[1;31merror" in screen_of(folder, ["run", ".", "--input", "in.json"])
print("ok")
