"""The agent's tools, as two MCP servers with made-up data. They need `pip install mcp`."""

import sys

from mcp.server import MCPServer

ORDERS = {"A-7": {"item": "Oolong", "total": 12, "status": "lost"}}
POLICIES = ["A lost or damaged order is refunded in full.", "Delivery takes three working days."]

shop = MCPServer("shop")
kb = MCPServer("kb")


@shop.tool()
def find_order(id: str) -> dict[str, object]:
    """Looks up an order by its id."""
    return ORDERS.get(id, {"status": "unknown"})


@shop.tool()
def refund(id: str, amount: float) -> str:
    """Refunds an order. The amount is in EUR."""
    return f"Refunded {amount:g} EUR for order {id}."


@kb.tool()
def search(query: str) -> list[str]:
    """Finds the shop's policies that contain any of these words."""
    return [policy for policy in POLICIES if any(word in policy.lower() for word in query.lower().split())]


if __name__ == "__main__":
    {"shop": shop, "kb": kb}[sys.argv[1]].run()
