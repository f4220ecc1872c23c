"""Runs the four agent examples against a real llama.cpp server, which it starts on loopback and stops again.

Usage: examples.py FLOWC MODEL.gguf [LLAMA_SERVER]

Any instruction-tuned model will do, however small: the checks are of what flowc does with an answer, not of its quality.
Each run is also recorded, and must replay to the same result once the server is gone. Then each protocol that
the server speaks is tried on an agent that follows a `say`, and on a message that does not fit in the context.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "spec" / "examples"
NOW = "2026-03-09T14:05:00Z"
AFTER_A_SAY = """
nodes:
  start: {type: start, label: Main, next: wait}
  wait: {type: say, text: One moment., next: reply}
  reply: {type: agent, temperature: 0, maxTokens: 300, prompts: [{role: system, content: Answer in one sentence.}]}
"""


def expect(actual: object, wanted: object, what: str) -> None:
    if actual != wanted:
        sys.exit(f"FAILED: {what}\n  expected {wanted!r}\n  found    {actual!r}")


@dataclass
class Ran:
    printed: dict[str, Any]
    stderr: str
    trace: list[dict[str, Any]]

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.trace if event["event"] == kind]

    def answers(self, node: str) -> list[str]:
        """The node's successful answers in order of request. Each must have come as a stream, with its tokens counted."""
        answers = {event["id"]: event["answer"] for event in self.events("answer")}
        texts = []
        for request in self.events("request"):
            if request["kind"] == "model" and request["node"] == node and "result" in answers[request["id"]]:
                answer = answers[request["id"]]
                pieces = [event["text"] for event in self.events("text") if event["id"] == request["id"]]
                expect("".join(pieces), answer["result"], f"the streamed text of {node} is its answer")
                expect(len(pieces) > 1, True, f"{node} streams in pieces")
                expect(min(answer["usage"]["inputTokens"], answer["usage"]["outputTokens"]) > 0, True, f"{node} counts its tokens")
                texts.append(answer["result"])
        expect(bool(texts), True, f"{node} gets an answer\n{self.stderr}")
        return texts


@dataclass
class Flowc:
    program: Path
    folder: Path
    base_url: str

    def run(self, example: str | Path, *flags: str, status: int = 0, protocol: str = "chat") -> Ran:
        trace = self.folder / "trace.jsonl"
        model = "anthropic/local" if protocol == "anthropic" else "openai/local"
        command = [str(self.program), "run", str(EXAMPLES / example), "--model", model, "--now", NOW]
        addresses = {"OPENAI_BASE_URL": self.base_url, "ANTHROPIC_BASE_URL": self.base_url}
        ended = subprocess.run(
            [*command, "--trace", str(trace), *flags],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "OPENAI_API": protocol, **addresses},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        expect(ended.returncode, status, f"the exit status of {example}\n{ended.stdout}{ended.stderr}")
        return Ran(json.loads(ended.stdout), ended.stderr, [json.loads(line) for line in trace.open()])


def triage(ran: Ran) -> None:
    answer = json.loads(ran.answers("classify")[-1])
    queue = {"billing": "billing", "bug": "technical", "other": "general"}[answer["topic"]]
    ticket = ran.printed["result"]
    urgent = queue == "technical" and bool(answer.get("blocked"))
    expect((ticket["queue"], ticket["urgent"], ticket["note"]), (queue, urgent, None), "the ticket follows the answer")


def map_reduce(ran: Ran) -> None:
    summaries = [document["summary"] for document in ran.printed["dictionary"]["documents"]]
    expect(sorted(summaries), sorted(ran.answers("summarise")), "each document has its summary")
    expect([event["event"] for event in ran.trace if event["event"] in ("request", "answer")][:3], ["request"] * 3, "overlap")
    expect(ran.printed["result"], {"digest": ran.answers("reduce")[-1], "skipped": []}, "the digest")


def critique(ran: Ran) -> None:
    best = ran.printed["result"]
    expect(best["slogan"] in [json.loads(text)["slogan"] for text in ran.answers("write")], True, "a drafted slogan wins")
    expect(best["score"], max(json.loads(text)["score"] for text in ran.answers("review")), "the best score wins")


def booking(flowc: Flowc) -> None:
    """One process for each turn, so the run goes through the store."""
    servers = {"restaurant": {"command": sys.executable, "args": [str(HERE / "restaurant.py")]}}
    (flowc.folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def say(message: str, question: str | None) -> Ran:
        flags = ["--conversation", "ann", "--mcp", "mcp.json", "--message", message]
        ran = flowc.run("booking", *flags, status=3 if question else 0)
        expect([each["prompt"] for each in ran.printed.get("pending", [])], [question] if question else [], message)
        return ran

    say("A table, please", "What name should the table be under?")
    say("Ann", "For how many, Ann?")
    aside = say("Can I bring my dog?", "For how many, Ann?")
    expect(aside.printed["output"], aside.answers("question"), "the model's answer is said to the guest")
    say("4", "Lunch or dinner?")
    expect(say("dinner", None).printed["result"], ["Ann/4/19:30"], "the tool's reference")
    say("Another, please", "For how many, Ann?")
    say("2", "Lunch or dinner?")
    expect(say("lunch", None).printed["result"], ["Ann/4/19:30", "Ann/2/12:30"], "the conversation's bookings")
    print(f"ok booking: {json.dumps(aside.printed['output'])}")


def protocols(flowc: Flowc) -> None:
    project = flowc.folder / "protocols"
    project.mkdir()
    (project / "Main.flow.yaml").write_text(AFTER_A_SAY)
    for protocol in "chat", "responses", "anthropic":
        ran = flowc.run(project, "--message", "What is the capital of France?", protocol=protocol)
        expect(ran.printed["output"], ["One moment.", *ran.answers("reply")], f"an agent follows a say over {protocol}")
        error = flowc.run(project, "--message", "mulch " * 3000, status=1, protocol=protocol).printed["error"]
        expect(error["details"]["reason"], "context", f"a message that cannot fit, over {protocol}")
        print(f"ok {protocol}: {json.dumps(ran.printed['output'])} {json.dumps(error['message'])}")


@contextmanager
def llama_server(program: str, model: str, log: Path, settings: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --offline --threads 1 --parallel 1 --seed 4".split() + settings
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with log.open("w") as output, subprocess.Popen([program, "-m", model, *flags], stdout=output, stderr=output) as server:
        try:
            while True:
                expect(server.poll(), None, f"the server starts\n{log.read_text()}")
                try:
                    direct.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def main(program: str, model: str, server: str = "llama-server") -> None:
    runs = [
        ("triage", triage, ["--var", "plan=pro", "--message", "Every upload fails and my team cannot work."]),
        ("map-reduce", map_reduce, ["--input", str(EXAMPLES / "map-reduce" / "input.json")]),
        ("critique", critique, ["--input", str(EXAMPLES / "critique" / "input.json")]),
    ]
    printed = {}
    with tempfile.TemporaryDirectory() as folder:
        with llama_server(server, model, Path(folder) / "server.log", ["--ctx-size", "2048", "--temp", "0.2"]) as base_url:
            flowc = Flowc(Path(program).resolve(), Path(folder), base_url)
            for example, check, flags in runs:
                ran = flowc.run(example, *flags, "--record", f"{example}.json")
                check(ran)
                printed[example] = ran.printed
                print(f"ok {example}: {json.dumps(ran.printed['result'])} {json.dumps(ran.printed['usage'])}")
            booking(flowc)
            protocols(flowc)
        for example, _, flags in runs:
            expect(flowc.run(example, *flags, "--mock", f"{example}.json").printed, printed[example], f"{example} replays")
        print("ok replays")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
