"""Chooses the converter for a type annotation.

Pydantic's own types, and any annotation that has its constraints, are left to Pydantic, which their user has installed
already. The standard library's types are handled here. Pydantic would be a large dependency for those, and on Python 3.11
it refuses `typing.TypedDict`.
"""

import dataclasses
import inspect
import json
import math
import sys
import types
import typing
from collections import abc
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin
from uuid import UUID

from . import _converters as converters
from ._converters import Converter, Field, Record, Reference, Scalar, Schema
from ._results import simplify

NO_DEFAULT = inspect.Parameter.empty


class UnsupportedAnnotation(Exception):
    """No converter fits a type. The message follows the name of a parameter."""


def integer(value: float | str) -> int:
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(value)
    return int(value)


def finite(parse: type[float] | type[Decimal], value: float | str) -> float | Decimal:
    # Through its text, 0.1 becomes the Decimal 0.1 and not the float's exact value.
    if not math.isfinite(number := parse(str(value))):
        raise ValueError(value)
    return number


def text(wanted: str, json_format: str, parse: abc.Callable[[str], object]) -> Scalar:
    return Scalar(wanted, {"type": "string", "format": json_format}, parse, (str,))


ANYTHING = Scalar("any value", {}, lambda value: value, (str, int, float, bool, list, dict, types.NoneType))

SCALARS: dict[object, Scalar] = {
    Any: ANYTHING,
    object: ANYTHING,
    types.NoneType: Scalar("null", {"type": "null"}, lambda _: None, (types.NoneType,)),
    str: Scalar("a string", {"type": "string"}, str, (str,)),
    bool: Scalar("true or false", {"type": "boolean"}, lambda value: {"true": True, "false": False}[str(value).lower()], (bool,), (str,)),
    int: Scalar("an integer", {"type": "integer"}, integer, (int,), (float, str)),
    float: Scalar("a number", {"type": "number"}, partial(finite, float), (float,), (int, str)),
    Decimal: Scalar("a number", {"anyOf": [{"type": "number"}, {"type": "string"}]}, partial(finite, Decimal), (int, float, str)),
    date: text("a date such as 2026-03-09", "date", date.fromisoformat),
    datetime: text("a date and time such as 2026-03-09T14:05:00Z", "date-time", datetime.fromisoformat),
    time: text("a time such as 14:05:00", "time", time.fromisoformat),
    UUID: text("a UUID", "uuid", UUID),
    Path: Scalar("a path", {"type": "string"}, Path, (str,)),
}

COLLECTIONS: dict[object, abc.Callable[[list[Any]], object]] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
}


@dataclasses.dataclass
class Scope:
    """The names with which annotations that are strings are evaluated."""

    global_names: dict[str, Any]
    local_names: dict[str, Any]

    def resolve(self, annotation: object) -> Any:
        """Each annotation is evaluated alone, so that a name which exists only for the type checker affects no other."""
        holder = types.SimpleNamespace(__annotations__={"it": annotation})
        return type_hints(holder, self.global_names, self.local_names)["it"]


def type_hints(owner: object, global_names: dict[str, Any] | None, local_names: dict[str, Any] | None) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, global_names, local_names, include_extras=True)
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        fix = "define or import that type at the top level of the module"
        raise UnsupportedAnnotation(f"has an annotation that cannot be evaluated ({error}); {fix}") from error


def is_from_pydantic(value: object) -> bool:
    return "pydantic" in sys.modules and type(value).__module__.partition(".")[0] in ("pydantic", "annotated_types")


def as_json(value: object) -> Any:
    """Raises TypeError or ValueError if the value has no JSON form."""

    def convert(part: object) -> object:
        if (simpler := simplify(part)) is NotImplemented:
            raise TypeError(part)
        return simpler

    return json.loads(json.dumps(value, default=convert, allow_nan=False))


class Reader:
    """Reads the annotations of one function, and collects the `$defs` of its schema."""

    def __init__(self) -> None:
        # The classes that are being read. One gets a reference if it turns out to contain itself.
        self.unfinished: dict[object, Reference | None] = {}
        self.references: list[Reference] = []
        self.pydantic_definitions: Schema = {}

    def definitions(self) -> Schema:
        own = {reference.name: reference.target.describe() for reference in self.references if reference.target is not None}
        return {"$defs": own | self.pydantic_definitions} if own or self.pydantic_definitions else {}

    def field(self, annotation: Any, default: Any) -> Field:
        if is_from_pydantic(default) and hasattr(default, "is_required"):
            # This is `limit: int = Field(5, le=10)`, whose default the function would not apply.
            make = None if default.is_required() else partial(default.get_default, call_default_factory=True)
            return Field(self.pydantic(Annotated[annotation, default]), is_required=make is None, default=make)
        field = Field(self.read(annotation), is_required=default is NO_DEFAULT)
        if isinstance(field.converter, converters.Annotation | converters.Pydantic) and get_origin(annotation) is Annotated:
            field.keywords = {key: value for key, value in field.converter.describe().items() if key == "description"}
        if default is NO_DEFAULT and types.NoneType in get_args(annotation) and field.takes_null():
            field.default = lambda: None
        elif default is not NO_DEFAULT and default is not None:
            try:
                field.keywords["default"] = as_json(default)
            except (TypeError, ValueError):
                # The default still applies. The model is only not told what it is.
                pass
        return field

    def read(self, annotation: Any) -> Converter:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Annotated:
            if any(map(is_from_pydantic, arguments[1:])):
                inner: Converter = self.pydantic(annotation)
            else:
                inner = self.read(arguments[0])
            notes = [note for note in arguments[1:] if isinstance(note, str)]
            return converters.Annotation(inner, notes[-1]) if notes else inner
        if origin in (Required, NotRequired, typing.Final):
            return self.read(arguments[0])
        if origin in (typing.Union, types.UnionType):
            return converters.Union([self.read(member) for member in arguments])
        if origin is Literal:
            return self.choice(arguments)
        if isinstance(origin, typing.NewType):
            return self.read(origin.__supertype__)
        if isinstance(origin, typing.TypeVar):
            return ANYTHING
        if type(origin).__name__ == "TypeAliasType":
            return self.named(origin, lambda: self.read(origin.__value__))
        if origin is None or isinstance(origin, type) and origin in SCALARS:
            return SCALARS[origin or types.NoneType]
        if isinstance(origin, type):
            return self.read_class(origin, arguments)
        raise unsupported(annotation)

    def read_class(self, origin: type, arguments: tuple[Any, ...]) -> Converter:
        if origin is tuple and arguments and arguments[-1] is not ...:
            return converters.FixedTuple([self.read(item) for item in arguments])
        if origin in COLLECTIONS:
            return converters.Items(COLLECTIONS[origin], self.read(arguments[0] if arguments else Any))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return converters.Dictionary(*map(self.read, arguments or (str, Any)))
        if issubclass(origin, Enum):
            return self.choice(origin)
        if hasattr(origin, "__get_pydantic_core_schema__") or hasattr(origin, "__pydantic_validator__"):
            return self.pydantic(origin)
        if dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__") or hasattr(origin, "_field_defaults"):
            return self.named(origin, partial(self.record, origin))
        raise unsupported(origin)

    def choice(self, options: abc.Iterable[object]) -> Converter:
        try:
            return converters.Choice([(as_json(option), option) for option in options])
        except (TypeError, ValueError):
            raise unsupported(options) from None

    def named(self, definition: Any, read: abc.Callable[[], Converter]) -> Converter:
        """Reads a class or an alias, which may contain itself."""
        if definition in self.unfinished:
            if (reference := self.unfinished[definition]) is None:
                reference = self.unfinished[definition] = Reference(f"{definition.__name__}.{len(self.references) + 1}")
                self.references.append(reference)
            return reference
        self.unfinished[definition] = None
        try:
            converter = read()
        finally:
            reference = self.unfinished.pop(definition)
        if reference is not None:
            reference.target = converter
        return converter

    def record(self, kind: Any) -> Record:
        hints, record = type_hints(kind, None, {kind.__name__: kind}), Record(kind)
        if hasattr(kind, "__required_keys__"):
            for name, hint in hints.items():
                # `__required_keys__` misses these markers if the annotations are strings.
                marker = get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
                is_required = marker is Required or marker is not NotRequired and name in kind.__required_keys__
                record.fields[name] = Field(self.read(hint), is_required)
            return record
        for name, parameter in inspect.signature(kind).parameters.items():
            hint = hints.get(name, Any)
            record.fields[name] = self.field(hint.type if isinstance(hint, dataclasses.InitVar) else hint, parameter.default)
        return record

    def pydantic(self, annotation: Any) -> Converter:
        import pydantic

        # Two parameters may use different models of one name, so each has a prefix for its definitions.
        prefix = f"{len(self.pydantic_definitions)}." if self.pydantic_definitions else ""
        try:
            adapter = pydantic.TypeAdapter(annotation)
            schema = adapter.json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
            raise UnsupportedAnnotation(f"has a type that Pydantic cannot describe: {error.message}") from error
        self.pydantic_definitions |= {prefix + name: each for name, each in schema.pop("$defs", {}).items()}
        return converters.Pydantic(adapter, schema)


def unsupported(annotation: object) -> UnsupportedAnnotation:
    name = getattr(annotation, "__name__", annotation)
    return UnsupportedAnnotation(f"needs a {name}, which a model cannot give as JSON; bind it with functools.partial, or give it a default")
