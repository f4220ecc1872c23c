"""Describes a function to a model, and calls it with the model's arguments.

The parameters and their types come from the function's signature, and the descriptions from its docstring. The model sees
only the parameters that it may set, and can pass no others. So a keyword that `functools.partial` has bound, such as the id
of the current user, stays out of its reach.
"""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import docstring_parser

from ._annotations import Reader, Scope, UnsupportedAnnotation
from ._converters import Field, Invalid, Record
from ._errors import ToolError


class Signature:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        """Raises ToolError if a parameter that has no default cannot be given as JSON."""
        self.name, self.function = name, function
        source, bound = unwrap(function)
        docstring = docstring_parser.parse(docstring_of(function) or "")
        self.description = (docstring.description or "").strip()
        notes = {note.arg_name: note.description for note in docstring.params}
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            # Some built-in functions do not say what they take.
            parameters = [inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD)]
        self.positional = [parameter for parameter in parameters if parameter.kind is parameter.POSITIONAL_ONLY]

        reader, scope = Reader(), scope_of(source)
        self.arguments = Record(dict, hidden=bound | {parameter.name for parameter in parameters})
        for parameter in parameters:
            if parameter.name in bound or parameter.kind is parameter.VAR_POSITIONAL:
                continue
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            try:
                field = reader.field(scope.resolve(annotation), parameter.default)
            except UnsupportedAnnotation as error:
                if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
                    raise ToolError(f"its parameter `{parameter.name}` {error}", permanent=True) from error
                continue
            self.add(parameter, field, notes.get(parameter.name))
        self.schema = self.arguments.describe() | reader.definitions()

    def add(self, parameter: inspect.Parameter, field: Field, note: str | None) -> None:
        if parameter.kind is parameter.VAR_KEYWORD:
            self.arguments.others = field.converter
            return
        if note:
            field.keywords.setdefault("description", " ".join(note.split()))
        self.arguments.fields[parameter.name] = field

    def definition(self) -> dict[str, object]:
        return {"name": self.name, "description": self.description, "parameters": self.schema}

    def bind(self, arguments: object) -> Callable[[], Any]:
        """Converts a model's arguments, and returns the call. Raises ToolError, for the model to read, if they are wrong."""
        try:
            keywords = self.arguments.convert(arguments, is_strict=False)
        except Invalid as error:
            raise ToolError(f"`{self.name}` was not called, because its arguments are wrong: {error}", permanent=True) from None
        positional = [keywords.pop(parameter.name, parameter.default) for parameter in self.positional]
        return partial(self.function, *positional, **keywords)


def unwrap(function: Any) -> tuple[Any, set[str]]:
    """Finds the code that has a callable's annotations, and the keywords that partials have bound on the way there."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    if isinstance(function, partial):
        source, bound = unwrap(function.func)
        return source, bound | function.keywords.keys()
    if inspect.isroutine(function) or inspect.isclass(function):
        return function, set()
    return inspect.unwrap(type(function).__call__), set()


def docstring_of(function: Any) -> str | None:
    if isinstance(function, partial) and "__doc__" not in vars(function):
        return docstring_of(function.func)
    if not inspect.isroutine(function) and not inspect.isclass(function) and "__doc__" not in getattr(function, "__dict__", ()):
        return type(function).__call__.__doc__ or type(function).__doc__
    return inspect.getdoc(function)


def scope_of(source: Any) -> Scope:
    """The names that the annotations of a function or a class can use, when they are strings."""
    if inspect.isclass(source):
        return Scope(vars(sys.modules[source.__module__]), dict(vars(source)))
    local_names = dict(vars(type(source.__self__))) if inspect.ismethod(source) else {}
    local_names = {name: value for name, value in local_names.items() if inspect.isclass(value)}
    for name, cell in zip(getattr(getattr(source, "__code__", None), "co_freevars", ()), getattr(source, "__closure__", None) or ()):
        try:
            local_names[name] = cell.cell_contents
        except ValueError:
            # The enclosing function has not assigned this variable yet.
            continue
    return Scope(getattr(source, "__globals__", {}), local_names)
