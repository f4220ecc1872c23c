"""An MCP server with the tool `double`. It adds each call's idempotency key to the file that its argument names."""

import json
import sys

with open(sys.argv[1], "a", buffering=1) as log:
    for line in sys.stdin:
        message = json.loads(line)
        parameters = message.get("params", {})
        if "id" not in message:
            continue
        elif message["method"] == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
            reply = {"result": about | {"protocolVersion": parameters["protocolVersion"]}}
        elif message["method"] == "tools/list":
            reply = {"result": {"tools": [{"name": "double", "inputSchema": {"type": "object"}}]}}
        elif message["method"] == "tools/call":
            log.write(parameters["_meta"]["flowc/idempotencyKey"] + "\n")
            reply = {"result": {"content": [], "structuredContent": {"n": 2 * parameters["arguments"]["n"]}}}
        else:
            reply = {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
