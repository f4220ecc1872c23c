"""An MCP server on stdio with the booking example's one tool. It uses no SDK, so it shares no code with flowc's client."""

import json
import sys
from typing import Any


def result_of(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": "restaurant", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": "reserve_table", "inputSchema": {"type": "object"}}]}
    if method == "tools/call":
        booked = {"reference": "{name}/{people}/{time}".format(**params["arguments"])}
        return {"content": [{"type": "text", "text": json.dumps(booked)}], "structuredContent": booked}
    return None


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = result_of(message["method"], message.get("params", {}))
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
