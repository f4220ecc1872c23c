"""`flowc.compile` with `tools=` and `mcp=`, which checks the flows' calls against them."""

import functools
import socket
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple, NotRequired, TypedDict

import flowc
import pydantic
import pytest
from flowc._node_schemas import schemas_of
from test_python_mcp import Server


def source(node):
    return {"t.flow.yaml": f"nodes:\n  main: {{type: start, label: Main, next: a}}\n  a: {{{node}, next: b}}\n  b: {{type: end, return: '{{ result }}'}}"}


def findings(node, **options):
    return [f"{each['message']}; {each['help']}" for each in flowc.compile(source(node), **options).findings]


class Line(pydantic.BaseModel):
    sku: str
    count: int = 1


def order(user: str, lines: list[Line], speed: Literal["slow", "fast"] = "slow", note: str = None, gift: bool | None = False):  # noqa: RUF013
    raise AssertionError("a check calls no tool")


def search(query: "Missing", connection: socket.socket, **filters: int):  # noqa: F821
    raise AssertionError("a check calls no tool")


def with_user(function):
    @functools.wraps(function)
    def wrapper(verbose=False, **keywords):
        return function(user="ann", **keywords)

    return wrapper


TOOLS = {"order": order, "search": search, "bound": functools.partial(order, user="ann"), "wrapped": with_user(order), "shop/any": dict}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("order, args: {user: a, lines: [{sku: tea}], speed: fast, note: null, gift: null}", None),
        ("ordre", "did you mean `order`?"),
        ("order, args: {user: a}", "needs `lines`"),
        ("order, args: {usr: a, lines: []}", "did you mean `user`?"),
        ("order, args: {user: a, lines: [], colour: red}", "no argument `colour`"),
        ("order, args: {user: a, lines: [{sku: tea, count: many}]}", "`lines[0].count` of `order` must be an integer"),
        ("order, args: {user: a, lines: [], speed: null}", "not null"),
        ("order, args: {user: a, lines: [], speed: fats}", "did you mean `fast`?"),
        ("search, args: {query: [1], connection: 2, year: 2020}", None),
        ("search, args: {query: a, connection: 2, year: last}", "must be an integer"),
        ("bound, args: {lines: []}", None),
        ("bound, args: {lines: [], user: bob}", None),
        ("wrapped, args: {lines: [], verbose: true}", None),
        ("wrapped, args: {lnies: []}", "did you mean `lines`?"),
        ("shop/any, args: {a: 1}", None),
    ],
)
def test_a_node_is_checked_against_its_function(call, words):
    found = findings(f"type: tool, name: {call}", tools=TOOLS)
    assert [words in each for each in found] == ([True] if words else []), found


def test_an_agent_is_checked_and_the_program_stays_the_same():
    node = "type: agent, tools: [{tool: shop/*}, {tool: order}]"
    assert findings(node) == findings(node, tools=TOOLS) == []
    assert len(findings(node, tools=[order])) == 1
    assert len(findings(node, tools=[])) == 2
    assert flowc.compile(source(node), tools=[order]).to_bytes() == flowc.compile(source(node)).to_bytes()
    with pytest.raises(TypeError, match="must be a function"):
        findings(node, tools={"order": 1})


def test_servers_are_listed_and_stopped(tmp_path):
    server = Server(tmp_path)
    assert findings("type: agent, tools: [{tool: test/echo}, {tool: order}]", tools=[order], mcp=server.config) == []
    assert findings("type: tool, name: ehco", mcp=server.config) == ["there is no tool `ehco`; did you mean `echo`?"]
    assert server.history() == ["start", "stop"] * 2
    with pytest.raises(flowc.LoadError, match="`gone` did not start"):
        findings("type: tool, name: echo", mcp={"mcpServers": {"gone": {"command": str(tmp_path / "missing")}}})


class Point(NamedTuple):
    x: int


class Address(TypedDict):
    city: str
    floor: NotRequired[int]


class Customer(pydantic.BaseModel):
    full_name: str = pydantic.Field("Ann", alias="fullName")
    line: Line = Line(sku="tea")


@dataclass
class Receipt:
    total: Decimal
    place: Point
    addresses: list[Address]
    customer: Customer
    day: date = field(default=date(2026, 3, 9), init=False)


def test_the_schema_of_a_result_describes_what_the_flow_gets():
    def pay() -> Receipt:
        return Receipt(Decimal("1.50"), Point(1), [{"city": "Oslo"}], Customer())

    result = flowc.compile(source("type: tool, name: pay")).run(tools=[pay]).result
    _, schema = schemas_of(pay)
    properties = schema["properties"]
    assert schema["required"] == list(result)
    kinds = {str: "string", list: "array", dict: "object"}
    assert {name: each["type"] for name, each in properties.items()} == {name: kinds[type(value)] for name, value in result.items()}
    assert properties["addresses"]["items"]["required"] == ["city"]
    assert properties["customer"]["required"] == list(result["customer"]) == ["full_name", "line"]
    line = schema["$defs"][properties["customer"]["properties"]["line"]["$ref"].removeprefix("#/$defs/")]
    assert line["required"] == list(result["customer"]["line"])
    assert schemas_of(Receipt)[1] == schema
    assert schemas_of(with_user(pay))[1] == schemas_of(order)[1] == {}
