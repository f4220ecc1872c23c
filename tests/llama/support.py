"""Runs the support example against a real llama.cpp server and the example's own MCP servers.

Usage: support.py FLOWC MODEL.gguf [LLAMA_SERVER]

Run it with a Python that has the `mcp` package. SmolLM2-360M-Instruct is enough. So small a model calls tools only with the
chat template in this folder, and after it has seen some calls. The conversation's first turns therefore come from mocks.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from examples import EXAMPLES, HERE, NOW, expect, llama_server

SUPPORT = EXAMPLES / "support"
EARLIER_TURNS = [
    ("Look up order B-1.", "find_order", {"id": "B-1"}, {"status": "delivered"}, "Order B-1 is delivered."),
    ("Refund 5 EUR for order B-2.", "refund", {"id": "B-2", "amount": 5}, "Refunded.", "I have refunded order B-2."),
    ("Look up order B-3.", "find_order", {"id": "B-3"}, {"status": "sent"}, "Order B-3 is sent."),
    ("Refund 8 EUR for order B-4.", "refund", {"id": "B-4", "amount": 8}, "Refunded.", "I have refunded order B-4."),
]


def talk(program, folder, base_url):
    def flowc(*words, status=0):
        """Returns what the command printed, and each real tool call with its result."""
        trace = folder / "trace.jsonl"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        ended = subprocess.run(
            [program, *words, "--store", folder / "store.db", "--trace", trace],
            cwd=SUPPORT,
            env={"PATH": path, "OPENAI_BASE_URL": base_url, "ANTHROPIC_BASE_URL": base_url},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        expect(ended.returncode, status, f"the exit status of {words}\n{ended.stdout}{ended.stderr}")
        events = [json.loads(line) for line in trace.open()]
        answers = {event["id"]: event["answer"] for event in events if event["event"] == "answer"}
        requests = [event for event in events if event["event"] == "request" and event["kind"] == "tool"]
        return json.loads(ended.stdout), [(request["payload"], answers[request["id"]]["result"]) for request in requests]

    turn = ["run", ".", "--conversation", "ann", "--now", NOW, "--message"]
    for message, tool, args, result, answer in EARLIER_TURNS:
        model = [{"toolCalls": [{"name": tool, "args": args}]}, {"result": answer}]
        (folder / "mocks.json").write_text(json.dumps({"help": model, tool: {"result": result}, "help.approve": {"result": "yes"}}))
        flowc(*turn, message, "--mock", folder / "mocks.json")

    real = ["--model", "openai/local", "--mcp", "servers.json"]
    printed, calls = flowc(*turn, "Look up order A-7.", *real)
    order = {"item": "Oolong", "total": 12, "status": "lost"}
    expect(calls, [({"name": "find_order", "args": {"id": "A-7"}}, order)], "the model's call reaches the MCP server")
    print(f"ok look-up: {json.dumps(printed['output'])} {json.dumps(printed['usage'])}")

    printed, calls = flowc(*turn, "Refund 12 EUR for order A-7.", *real, status=3)
    asked = {"tool": "refund", "args": {"id": "A-7", "amount": 12}}
    expect((printed["pending"][0]["data"], calls), (asked, []), "the refund waits for its approval")
    reply = json.dumps({"approved": True, "args": {"id": "A-7", "amount": 10}})
    printed, calls = flowc("resume", printed["run"], "--to", "help", "--answer", reply, "--mcp", "servers.json")
    expect([result for _, result in calls], [{"result": "Refunded 10 EUR for order A-7."}], "the corrected refund is paid once")
    print(f"ok refund: {json.dumps(printed['output'])}")


def main(program, model, server="llama-server"):
    flags = ["--ctx-size", "4096", "--temp", "0", "--chat-template-file", str(HERE / "tools.jinja")]
    with tempfile.TemporaryDirectory() as folder, llama_server(server, model, Path(folder) / "server.log", flags) as base_url:
        talk(Path(program).resolve(), Path(folder), base_url)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
