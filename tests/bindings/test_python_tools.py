"""Python functions as the direct tools of an agent: their schemas, arguments, results and threads."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import json
import random
import sqlite3
import threading
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

import flowc
import pydantic
import pytest
from flows import CALL, program

if TYPE_CHECKING:
    from fractions import Fraction


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Address(TypedDict):
    city: str
    floor: NotRequired[int]


@dataclass
class Part:
    made: date
    size: Size = Size.SMALL
    parts: list[Part] = field(default_factory=list)


class Line(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)


class Order(pydantic.BaseModel):
    lines: list[Line]
    due: date


@pytest.fixture(params=["blocking", "asyncio"])
def run(request):
    if request.param == "blocking":
        return lambda program, **options: program.run(**options)
    return lambda program, **options: asyncio.run(program.run_async(**options))


def agent(tools="{tool: f}", more=""):
    return program(f"a: {{type: agent, prompts: [{{role: user, content: Hi}}], tools: [{tools}], {more} next: done}}")


class Model:
    """Makes the given calls of one tool, and keeps the tools and the results that it is sent."""

    def __init__(self, *calls, name="f"):
        self.calls = [{"name": name, "args": args} for args in calls]
        self.tools = None

    def __call__(self, request):
        self.tools = request["tools"]
        self.results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        return {"toolCalls": self.calls} if self.calls and not self.results else "Done."


def converse(function, *calls):
    model = Model(*calls)
    agent().run(tools={"f": function}, model=model).raise_for_status()
    return model


def taking(annotation, received):
    def f(x):
        received.append(x)

    f.__annotations__ = {"x": annotation}
    return f


@pytest.mark.parametrize(
    "section",
    ["Args:\n    id: The order's\n        number.", "Parameters\n----------\nid : int\n    The order's number.", ":param id: The order's number."],
)
def test_a_definition_comes_from_the_signature_and_the_docstring(section):
    def f(id: int, note: str | None = None, size: Size = Size.LARGE, untyped=3) -> Fraction: ...

    f.__doc__ = f"Finds an order.\n\n{section}\n"
    properties = {
        "id": {"type": "integer", "description": "The order's number."},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "size": {"type": "string", "enum": ["s", "l"], "default": "l"},
        "untyped": {"default": 3},
    }
    schema = {"type": "object", "properties": properties, "required": ["id"], "additionalProperties": False}
    assert converse(f).tools == [{"name": "f", "description": "Finds an order.", "parameters": schema}]


TYPES = [
    (int, "3", 3, 1.5, "`x` must be an integer, not 1.5"),
    (float, 2, 2.0, True, "must be a number, not true"),
    (bool, "false", False, "maybe", "must be true or false"),
    (int | str, "3", "3", None, "must be an integer or a string"),
    (Literal["a", 1], 1, 1, True, 'must be one of "a", 1'),
    (Size, "l", Size.LARGE, "m", 'one of "s", "l"'),
    (list[date], ["2026-03-09"], [date(2026, 3, 9)], ["2026-03-09", "soon"], "`x[1]` must be a date"),
    (dict[int, Size], {"1": "s"}, {1: Size.SMALL}, {"one": "s"}, "`x.one (the key)` must be an integer"),
    (tuple[int, str], [1, "a"], (1, "a"), [1], "an array of 2 items"),
    (tuple[int, ...], [1, 2], (1, 2), 1, "must be an array"),
    (set[int], [1, 1], {1}, [[1]], "`x[0]` must be an integer"),
    (Address, {"city": "Oslo", "floor": None}, {"city": "Oslo"}, {"town": "Oslo"}, "`x.city` is missing; `x.town` is unknown"),
    (Part | None, {"made": "2026-03-09", "parts": [{"made": "2026-01-01"}]}, Part(date(2026, 3, 9), parts=[Part(date(2026, 1, 1))]), {}, "`x.made` is missing"),
    (Order, {"lines": [], "due": "2026-03-09"}, Order(lines=[], due=date(2026, 3, 9)), {"lines": [{"count": 0}]}, "`x.lines[0].count` is invalid"),
    (datetime, "2026-03-09T14:05:00Z", datetime(2026, 3, 9, 14, 5, tzinfo=UTC), 5, "a date and time"),
    (Decimal, 0.1, Decimal("0.1"), "NaN", "must be a number"),
    (UUID, str(UUID(int=1)), UUID(int=1), "1", "must be a UUID"),
    (Annotated[int, "How many."], 1, 1, "x", "must be an integer"),
    (Annotated[int, pydantic.Field(le=5)], 5, 5, 6, "less than or equal to 5"),
]


@pytest.mark.parametrize(("annotation", "given", "converted", "wrong", "words"), TYPES)
def test_arguments_are_converted_or_refused(annotation, given, converted, wrong, words):
    received = []
    model = converse(taking(annotation, received), {"x": given}, {"x": wrong})
    assert received == [converted] and type(received[0]) is type(converted)
    assert words in model.results[1] and "`f` was not called" in model.results[1]


def test_seeded_data_is_either_converted_or_refused():
    generator = random.Random(16)

    def data(depth):
        kind = generator.randrange(4 if depth else 2)
        if kind < 2:
            return generator.choice([None, True, 0, 10**400, 1.5, "", "s", "1e999", "2026-03-09"])
        keys = generator.sample(["city", "made", "parts", "lines", "1"], 2)
        return [data(depth - 1) for _ in keys] if kind == 2 else {key: data(depth - 1) for key in keys}

    for annotation, *_ in TYPES:
        results = converse(taking(annotation, []), *({"x": data(2)} for _ in range(40))).results
        assert all(result == "null" or "`f` was not called" in result for result in results), results


def test_every_reference_in_a_schema_has_its_definition():
    def f(part: Part, one: Order, two: list[Order], note: Annotated[str, "Why."]): ...

    schema = converse(f).tools[0]["parameters"]
    references = {piece.split('"')[0] for piece in json.dumps(schema).split("#/$defs/")[1:]}
    assert references == set(schema["$defs"]) and schema["properties"]["note"]["description"] == "Why."


def test_a_model_cannot_set_what_a_partial_has_bound():
    def f(database: sqlite3.Connection, id: int, /, user: str, **more: int):
        """Finds an order."""
        return [id, user, more]

    model = converse(functools.partial(f, None, user="ann"), {"id": 1, "limit": "2"}, {"id": 1, "user": 7})
    assert (model.tools[0]["description"], list(model.tools[0]["parameters"]["properties"])) == ("Finds an order.", ["id"])
    assert json.loads(model.results[0]) == [1, "ann", {"limit": 2}] and "`user` is unknown" in model.results[1]


def test_a_list_holds_functions_methods_and_callables():
    class Shop:
        """Looks in the shop."""

        def __call__(self, day: date): ...

        @functools.cache  # noqa: B019
        def find(self, day: date):
            """Finds it."""

    model, flow = Model(), agent("{tool: Shop}, {tool: find}")
    flow.run(tools=[Shop(), Shop().find], model=model).raise_for_status()
    assert [(tool["description"], tool["parameters"]["required"]) for tool in model.tools] == [("Looks in the shop.", ["day"]), ("Finds it.", ["day"])]
    with pytest.raises(ValueError, match="two functions"):
        flow.run(tools=[Shop(), Shop()])


@pytest.mark.parametrize(("annotation", "words"), [(sqlite3.Connection, "`x` needs a Connection"), ("Fraction", "name 'Fraction' is not defined")])
def test_a_parameter_that_a_model_cannot_give_is_named(annotation, words):
    model = Model()
    assert words in agent().run(tools={"f": taking(annotation, [])}, model=model).error["message"]
    assert model.tools is None


def test_a_missing_function_is_named_and_a_made_up_one_is_not_fatal(run):
    model = Model({}, name="kb/made_up")
    assert "the tool `f`: tools= has: g; pass it in tools=" in run(agent(), tools={"g": dict}, model=model).error["message"]
    assert run(agent("{tool: kb/*}"), tools={"kb/a": dict, "g": dict}, model=model).result == "Done."
    assert [tool["name"] for tool in model.tools] == ["kb/a"] and "there is no tool named" in model.results[0]


def test_a_tool_node_still_ignores_annotations():
    def f(n: str, word: sqlite3.Connection):
        return [n, word]

    assert CALL.run(tools=[f]).result == [1, "2x"]


def test_a_result_may_hold_common_objects(run):
    day = date(2026, 3, 9)
    returned = [Part(day), Order(lines=[Line(count=1)], due=day), {day: Decimal("1.10"), Size.LARGE: (1, 2)}, UUID(int=0)]
    assert run(CALL, tools={"f": lambda **_: returned}).result == [
        {"made": "2026-03-09", "size": "s", "parts": []},
        {"lines": [{"count": 1}], "due": "2026-03-09"},
        {"2026-03-09": "1.10", "l": [1, 2]},
        "00000000-0000-0000-0000-000000000000",
    ]
    returned[0].parts.append(returned[0])
    assert "holds itself" in run(CALL, tools={"f": lambda **_: returned}).error["message"]


def test_the_calls_of_a_round_overlap_in_the_callers_context(run):
    barrier, variable = threading.Barrier(40, timeout=60), contextvars.ContextVar("offset")
    variable.set(100)

    def f(n: int):
        barrier.wait()
        return n + variable.get()

    model = Model(*({"n": n} for n in range(40)))
    run(agent(), tools=[f], model=model)
    assert model.results == [str(100 + n) for n in range(40)]


def test_async_calls_overlap():
    barrier = asyncio.Barrier(3)

    async def f(n: int):
        await barrier.wait()
        return n

    model = Model({"n": 1}, {"n": 2}, {"n": 3})
    asyncio.run(agent().run_async(tools=[f], model=model))
    assert model.results == ["1", "2", "3"]


def test_an_exit_in_a_function_stops_the_caller():
    def f():
        raise SystemExit(7)

    with pytest.raises(SystemExit):
        converse(f, {})


def test_corrected_arguments_are_converted_after_a_stored_pause(tmp_path):
    received, store = [], flowc.Store(tmp_path / "runs.db")
    options = {"tools": [taking(date, received)], "model": Model({"x": "2026-03-09"})}
    waiting = agent("{tool: f, approve: boss}").run(store=store, **options)
    assert store.load(waiting.run_id, **options).resume({"approved": True, "args": {"x": "2026-03-10"}}, to="a").result == "Done."
    assert received == [date(2026, 3, 10)]
