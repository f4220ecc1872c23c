"""Does the work of flows/batch.flow.yaml for each line of a file, with LangGraph's `abatch`.

Usage: batch.py CLIENT INPUT OUTPUT CONCURRENCY

CLIENT is `openai` for LangChain's ChatOpenAI, which is the usual way to call a model, or `aiohttp` for a bare HTTP
request, which leaves little but LangGraph's own cost. OPENAI_BASE_URL names the model's server. The script prints the
wall time and the CPU time in seconds, without Python's start and the imports.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypedDict

Ask = Callable[[list[dict[str, str]]], Awaitable[str]]


class State(TypedDict, total=False):
    ticket: str
    result: str


@asynccontextmanager
async def chat_openai() -> AsyncIterator[Ask]:
    # By name, so that this file can be type-checked where these packages are not installed.
    model = import_module("langchain_openai").ChatOpenAI(model="stand-in")

    async def ask(messages: list[dict[str, str]]) -> str:
        return str((await model.ainvoke(messages)).content)

    yield ask


@asynccontextmanager
async def bare_requests() -> AsyncIterator[Ask]:
    aiohttp = import_module("aiohttp")
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    # The default is at most 100 connections.
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask(messages: list[dict[str, str]]) -> str:
            async with session.post(url, json={"model": "stand-in", "messages": messages}) as response:
                return str((await response.json())["choices"][0]["message"]["content"])

        yield ask


def build(ask: Ask) -> Any:
    langgraph = import_module("langgraph.graph")

    async def summarise(state: State) -> State:
        system = {"role": "system", "content": "Summarise the ticket in one sentence."}
        return {"result": await ask([system, {"role": "user", "content": state["ticket"]}])}

    graph = langgraph.StateGraph(State)
    graph.add_node("ask", summarise)
    graph.add_edge(langgraph.START, "ask")
    graph.add_edge("ask", langgraph.END)
    return graph.compile()


async def measure(client: str, source: Path, target: Path, concurrency: int) -> list[float]:
    async with {"openai": chat_openai, "aiohttp": bare_requests}[client]() as ask:
        graph = build(ask)
        start, cpu_start = time.perf_counter(), time.process_time()
        rows = [json.loads(line) for line in source.read_text().splitlines()]
        states = await graph.abatch(rows, {"max_concurrency": concurrency})
        target.write_text("".join(json.dumps(state) + "\n" for state in states))
        return [time.perf_counter() - start, time.process_time() - cpu_start]


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4])))))
