"""Times the route workload on LangGraph. The harness's measure.rs describes the exchange."""

import json
import re
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypedDict

BATCH = 50


class State(TypedDict, total=False):
    user: dict[str, Any]
    score: int
    country: str
    discount: int
    review: bool
    region: str
    greeting: str
    offer: str


Rule = tuple[Callable[[State], bool], Callable[[State], State]]

RULES: list[Rule] = [
    (lambda s: s["score"] > 25 and s["user"]["tier"] == "gold", lambda _: {"discount": 20}),
    (lambda s: s["user"]["age"] < 18, lambda _: {"review": True}),
    (lambda s: s["country"] in ("DE", "FR"), lambda _: {"region": "europe"}),
    (
        lambda s: s["score"] >= 50,
        lambda s: {"greeting": f"Well done {s['user']['name']}, you have {s['score']} points"},
    ),
    (
        lambda s: s["user"]["tier"] != "free" and s["user"]["age"] >= 30,
        lambda s: {"offer": f"A {s['user']['tier']} offer for {s['country']}"},
    ),
]


def build() -> Callable[[State], State]:
    """Conditions are edges, so a run takes a step only for an assignment that it makes."""
    # By name, so that this file can be type-checked where LangGraph is not installed.
    langgraph = import_module("langgraph.graph")
    graph = langgraph.StateGraph(State)
    names = [f"rule{index}" for index in range(len(RULES))]

    def first_match(start: int) -> Callable[[State], str]:
        rest = list(zip(names[start:], RULES[start:], strict=True))
        return lambda state: next((name for name, (holds, _) in rest if holds(state)), langgraph.END)

    for name, (_, assign) in zip(names, RULES, strict=True):
        graph.add_node(name, assign)
    for index, source in enumerate([langgraph.START, *names[:-1]]):
        graph.add_conditional_edges(source, first_match(index))
    graph.add_edge(names[-1], langgraph.END)
    invoke: Callable[[State], State] = graph.compile().invoke
    return invoke


def measure(route: Callable[[State], State], rows: list[list[Any]]) -> dict[str, object]:
    """One pass takes seconds, so it is made once, and its batches stand in for rounds."""
    results: list[State] = []
    times = []
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        start = time.process_time()
        for name, tier, age, score, country in batch:
            results.append(route({"user": {"name": name, "tier": tier, "age": age}, "score": score, "country": country}))
        times.append((time.process_time() - start) / len(batch))
    return {"secondsPerPass": min(times) * len(rows), "peakKibibytes": peak_kibibytes(), "output": results}


def peak_kibibytes() -> int | None:
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) if peak else None


if __name__ == "__main__":
    data = json.load(sys.stdin.buffer)
    print(json.dumps(build()(data) if sys.argv[1] == "cold" else measure(build(), data)))
