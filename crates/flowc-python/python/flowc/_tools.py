"""The option `tools`, which is either a dict from names to functions, or a list of functions that have names."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, cast

from ._types import HostOptions


def name_tools(options: HostOptions) -> None:
    """Replaces a list of functions with a dict, which is the only form that the rest of the package reads."""
    tools = options.get("tools")
    if tools is None or isinstance(tools, Mapping):
        return
    if isinstance(tools, str | bytes) or not isinstance(tools, Iterable):
        raise TypeError(f"tools must be a list of functions, or map names to functions, not be a {type(tools).__name__}")
    named: dict[str, object] = {}
    for function in tools:
        name = name_of(function)
        if named.setdefault(name, function) != function:
            raise ValueError(f"two functions in tools= have the name {name!r}; pass a dict, and give each its own name")
    options["tools"] = named


def describe_tools(tools: Mapping[str, Any] | Iterable[Any]) -> list[tuple[str, dict[str, Any], dict[str, Any]]]:
    """For the compiler, the name of each function, and the JSON Schemas of its arguments and of its result."""
    from ._node_schemas import schemas_of  # slow to import

    options: HostOptions = {"tools": tools}
    name_tools(options)
    named = cast("Mapping[object, Any]", options["tools"])
    for name, function in named.items():
        if not callable(function):
            raise TypeError(f"the tool {name!r} must be a function, not {type(function).__name__}")
    return [(name, *schemas_of(function)) for name, function in named.items() if isinstance(name, str)]


def name_of(function: object) -> str:
    if not callable(function):
        raise TypeError(f"each item of tools= must be a function, not {type(function).__name__}")
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return name_of(function.func)
    name = getattr(function, "__name__", type(function).__name__)
    if name == "<lambda>":
        raise TypeError("a lambda in tools= has no name; pass a dict, such as tools={'find_order': lambda id: ...}")
    return name


def matching(names: Iterable[object], pattern: str) -> list[str]:
    """The names that an agent's `{tool: PATTERN}` stands for."""
    texts = (name for name in names if isinstance(name, str))
    return [name for name in texts if (name.startswith(pattern[:-1]) if pattern.endswith("/*") else name == pattern)]
