"""An MCP server with a few tools. It adds each call's idempotency key to the file that its argument names."""

import json
import sys

TOOLS = {
    "double": "Doubles a number.",
    "meet": "Answers only when two calls are open, and the later one first.",
    "refund": "Pays an amount back.",
}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


def send(request: dict, **reply: dict) -> None:
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


def finish(call: dict, factor: int) -> None:
    send(call, result={"content": [], "structuredContent": {"n": factor * call["params"]["arguments"]["n"]}})


meeting = []
with open(sys.argv[1], "a", buffering=1) as log:
    for line in sys.stdin:
        message = json.loads(line)
        parameters = message.get("params", {})
        if "id" not in message:
            continue
        elif message["method"] == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
            send(message, result=about | {"protocolVersion": parameters["protocolVersion"]})
        elif message["method"] == "tools/list":
            tools = [{"name": name, "description": text, "inputSchema": SCHEMA} for name, text in TOOLS.items()]
            send(message, result={"tools": tools})
        elif message["method"] == "tools/call":
            log.write(parameters["_meta"]["flowc/idempotencyKey"] + "\n")
            if parameters["name"] != "meet":
                finish(message, 2 if parameters["name"] == "double" else 1)
            elif meeting:
                finish(message, 1)
                finish(meeting.pop(), 1)
            else:
                meeting.append(message)
        else:
            send(message, error={"code": -32601, "message": "no such method"})
