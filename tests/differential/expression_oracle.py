"""CPython's answer for an expression, changed only by the differences that spec/reference/expressions.md lists."""

import ast
import json
import math
import operator
import re
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

LONGEST = 100_000


class TooLarge(BaseException):
    """The expression would come near a limit of the run, which the conformance suite covers."""


def settle(value: Any) -> Any:
    """The value as a flow would hold it."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    if isinstance(value, complex):
        raise ValueError  # noqa: TRY004
    if isinstance(value, dict):
        return {text_key(key): settle(item) for key, item in value.items()}
    if isinstance(value, range) and value[LONGEST:]:
        raise TooLarge
    return [settle(item) for item in value]


def is_big(value: Any, bits: int = 64) -> bool:
    return isinstance(value, int) and not -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)


def narrow(result: Any, *operands: Any) -> Any:
    """The result of an operation that gives an integer beyond 64 bits only if one of `operands` is one."""
    if is_big(result) and not any(map(is_big, operands)):
        raise OverflowError
    return result


def arithmetic(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, (int, float)) and isinstance(right, (int, float)) and (is_big(left) or is_big(right)):
        if isinstance(right, float) or is_big(right, 128):
            raise OverflowError
        if right == 0 and function in (operator.truediv, operator.floordiv, modulo):
            raise ZeroDivisionError
        is_too_wide = is_big(left, 128) and (function is not modulo or is_big(right))
        if isinstance(left, float) or is_too_wide or function in (operator.truediv, power):
            raise OverflowError
    return narrow(function(left, right))


def negative(number: Any) -> Any:
    return narrow(-number, number)


def checked_abs(number: Any) -> Any:
    return narrow(abs(number), number)


def checked_int(*arguments: Any, **named: Any) -> int:
    if any(map(is_big, (*arguments[1:], *named.values()))):
        raise OverflowError
    result = int(*arguments, **named)
    return narrow(result) if arguments and isinstance(arguments[0], float) else result


def checked_sum(items: Any, /, start: Any = 0) -> Any:
    total, items = sum(items, start), list(items)
    if any(is_big(item, 128) for item in (start, *items)) or isinstance(total, float) and any(map(is_big, (start, *items))):
        raise OverflowError
    return narrow(total) if items else total


def checked_range(*arguments: Any) -> range:
    return range(*map(narrow, arguments))


def checked_enumerate(iterable: Any, start: Any = 0) -> list[Any]:
    return [(narrow(number), item) for number, item in enumerate(iterable, narrow(start))]


def text_key(key: Any) -> str:
    if not isinstance(key, str):
        raise TypeError
    return key


def multiply(left: Any, right: Any) -> Any:
    for items, times in ((left, right), (right, left)):
        if isinstance(items, (str, list)) and isinstance(times, int) and len(items) * times > LONGEST:
            raise TooLarge
    return left * right


def power(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int) and abs(left) > 1 and right > 64:
        raise OverflowError
    if isinstance(left, (int, float)) and isinstance(right, float) and left < 0 and not right.is_integer():
        raise ValueError
    return left**right


def modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        raise TypeError
    return left % right


def bounded_round(number: Any, ndigits: Any = None) -> Any:
    """CPython would work out 10 ** -ndigits in full, to the same result."""
    if is_big(number) and isinstance(ndigits, int) and ndigits < 0:
        raise OverflowError
    return narrow(round(number, max(ndigits, -400) if isinstance(ndigits, int) else ndigits), number)


def attribute(subject: Any, name: str) -> Any:
    if not isinstance(subject, dict):
        raise AttributeError  # noqa: TRY004
    return subject[name]


def method(subject: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
    if name in ("startswith", "endswith") and isinstance(arguments[0], list):
        arguments = (tuple(arguments[0]), *arguments[1:])
    return getattr(subject, name)(*arguments, **named)


def refuse_constant(_: str) -> NoReturn:
    raise ValueError


def read_integer(digits: str) -> int | float:
    return int(digits) if digits != "-0" else read_float(digits)


def read_float(digits: str) -> float:
    return float(digits) if math.isfinite(float(digits)) else refuse_constant(digits)


def loads(text: Any) -> Any:
    return json.loads(text, parse_constant=refuse_constant, parse_int=read_integer, parse_float=read_float)


def re_function(name: str) -> Callable[..., Any]:
    """A function of `re` that gives a match as the list of its groups, and raises `ValueError` for a bad pattern."""

    def function(*arguments: Any, **named: Any) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                result = getattr(re, name)(*arguments, **named)
        except (re.error, IndexError) as error:
            raise ValueError from error
        return [result[0], *result.groups()] if isinstance(result, re.Match) else result

    return function


OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: modulo,
    ast.Pow: power,
}
GLOBALS = {function.__name__: function for function in (settle, arithmetic, negative, attribute, method, *OPERATORS.values())}
GLOBALS |= {"abs": checked_abs, "enumerate": checked_enumerate, "int": checked_int, "range": checked_range, "sum": checked_sum}
JSON = SimpleNamespace(dumps=json.dumps, loads=loads)
RE_FUNCTIONS = {name: re_function(name) for name in ("search", "fullmatch", "findall", "sub", "split", "escape")}
GLOBALS |= {f"re_{name}": function for name, function in RE_FUNCTIONS.items()}


def call(function: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function.__name__, ast.Load()), list(arguments), [])


class Rewriter(ast.NodeTransformer):
    """Passes each intermediate result through `settle`."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        function = ast.Name(OPERATORS[type(node.op)].__name__, ast.Load())
        return call(settle, call(arithmetic, function, self.visit(node.left), self.visit(node.right)))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return call(negative, self.visit(node.operand)) if isinstance(node.op, ast.USub) else self.settled(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return call(attribute, self.visit(node.value), ast.Constant(node.attr))

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        if node.arg == "flags":
            flags = [re.RegexFlag[name.removeprefix("re.")] for name in ast.unparse(node.value).split(" | ")]
            node.value = ast.Constant(int(sum(flags)))
        if node.arg == "key" and not isinstance(node.value, (ast.Constant, ast.Lambda)):
            name = ast.unparse(node.value)
            applied = f"item.{name.removeprefix('str.')}()" if name.startswith("str.") else f"{name}(item)"
            node.value = ast.parse(f"lambda item: {applied}", mode="eval").body
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = node.func
        stops_early = isinstance(function, ast.Name) and function.id in ("any", "all")
        node.args = [
            self.inside(each) if stops_early and isinstance(each, ast.GeneratorExp) else self.visit(each)
            for each in node.args
        ]
        node.keywords = [self.visit(each) for each in node.keywords]
        if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Name) and function.value.id == "re":
            node.func = ast.Name(f"re_{function.attr}", ast.Load())
        elif isinstance(function, ast.Attribute) and function.attr not in vars(JSON):
            node.func = ast.Name(method.__name__, ast.Load())
            node.args = [self.visit(function.value), ast.Constant(function.attr), *node.args]
        return call(settle, node)

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        return self.settled(node) if isinstance(node.ctx, ast.Load) else node

    def inside(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        return node

    def settled(self, node: ast.expr) -> ast.expr:
        return call(settle, self.inside(node))

    visit_Dict = visit_DictComp = visit_GeneratorExp = settled


def evaluate(source: str, operands: list[Any]) -> Any:
    """The expression's value, with `v` bound to the operands."""
    tree = ast.fix_missing_locations(Rewriter().visit(ast.parse(source, mode="eval")))
    return eval(compile(tree, "<expression>", "eval"), {**GLOBALS, "json": JSON, "round": bounded_round, "v": operands})
