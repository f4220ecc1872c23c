"""Describes functions to the compiler, as a `tool` node calls them.

A node's call differs from a model's, which `_signature` describes. Its arguments are passed as keywords, with no
conversion, and it may set any parameter. An annotation here only helps the checks, so one that cannot be read allows any
value and is never an error.
"""

import dataclasses
import inspect
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, get_args, get_origin

from ._annotations import ANYTHING, SCALARS, Reader, Scope, type_hints
from ._converters import Converter, Field, Items, Pydantic, Record, Schema
from ._signature import scope_of, unwrap


def schemas_of(function: Callable[..., Any]) -> tuple[Schema, Schema]:
    """The JSON Schemas of the function's arguments and of its result."""
    try:
        signature = inspect.signature(function)
        source, _ = unwrap(function)
        scope = scope_of(source)
    except (TypeError, ValueError, KeyError):
        # Some built-in functions do not say what they take.
        return {}, {}
    arguments = arguments_schema(signature, scope)
    if is_decorated(function):
        # The signature is that of the inner function. The wrapper may supply or use up arguments, and change the result.
        return without_closure(arguments) | {"required": []}, {}
    reader = ResultReader()
    result = reader.read(source if inspect.isclass(source) else resolve(scope, signature.return_annotation))
    return arguments, result.describe() | reader.definitions()


def arguments_schema(signature: inspect.Signature, scope: Scope) -> Schema:
    reader, arguments = LenientReader(), Record(dict)
    for parameter in signature.parameters.values():
        annotation = resolve(scope, parameter.annotation)
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments.others = reader.read(annotation)
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            arguments.fields[parameter.name] = reader.field(annotation, parameter.default)
    return arguments.describe() | reader.definitions()


def resolve(scope: Scope, annotation: object) -> Any:
    try:
        return Any if annotation is inspect.Parameter.empty else scope.resolve(annotation)
    except Exception:  # noqa: BLE001 (an annotation may raise anything)
        return Any


def is_decorated(function: Any) -> bool:
    if isinstance(function, partial):
        return is_decorated(function.func)
    return hasattr(function, "__wrapped__") or hasattr(type(function).__call__, "__wrapped__")


def without_closure(schema: Schema) -> Schema:
    """Makes an object's schema silent about other keys, if it forbids them. Only a likely misspelling is then reported."""
    return {keyword: value for keyword, value in schema.items() if (keyword, value) != ("additionalProperties", False)}


class LenientReader(Reader):
    """Reads each part of an annotation that is not supported as any value."""

    def read(self, annotation: Any) -> Converter:
        try:
            return super().read(annotation)
        except Exception:  # noqa: BLE001 (an annotation may raise anything)
            return ANYTHING

    def field(self, annotation: Any, default: Any) -> Field:
        try:
            field = super().field(annotation, default)
        except Exception:  # noqa: BLE001
            return Field(ANYTHING, is_required=False)
        if default is None:
            # This tells the compiler that `name: str = None` takes null.
            field.keywords["default"] = None
        return field


class OpenRecord(Record):
    """A record that may have more keys than its class declares, because the value may be of a subclass."""

    def describe(self) -> Schema:
        return without_closure(super().describe())


class ResultReader(LenientReader):
    """Reads a return annotation. The schema describes the JSON data that `_results.simplify` makes of such a value."""

    def read(self, annotation: Any) -> Converter:
        if get_origin(annotation) is Annotated:
            return self.read(get_args(annotation)[0])
        return SCALARS[str] if annotation is Decimal else super().read(annotation)

    def read_class(self, origin: type, arguments: tuple[Any, ...]) -> Converter:
        if hasattr(origin, "model_dump"):
            return self.model(origin)
        if dataclasses.is_dataclass(origin):
            return self.named(origin, partial(self.dataclass, origin))
        if hasattr(origin, "_field_defaults"):
            # A NamedTuple is a tuple.
            return Items(tuple, ANYTHING)
        return super().read_class(origin, arguments)

    def record(self, kind: Any) -> Record:
        return OpenRecord(kind, super().record(kind).fields)

    def dataclass(self, kind: Any) -> Record:
        """An instance has every field, even one that has a default or is not a parameter of the class."""
        hints = type_hints(kind, None, {kind.__name__: kind})
        return OpenRecord(kind, {each.name: Field(self.read(hints[each.name]), is_required=True) for each in dataclasses.fields(kind)})

    def model(self, kind: Any) -> Converter:
        """Describes what a Pydantic model's `model_dump` returns."""
        from pydantic.json_schema import GenerateJsonSchema

        class Dumped(GenerateJsonSchema):
            def field_is_required(self, field: Any, total: bool) -> bool:
                is_always_dumped = field["type"] != "typed-dict-field" and not field.get("serialization_exclude_if")
                return is_always_dumped or super().field_is_required(field, total)

        prefix = f"{len(self.pydantic_definitions)}."
        by_alias = kind.model_config.get("serialize_by_alias", False)
        schema = kind.model_json_schema(by_alias, f"#/$defs/{prefix}{{model}}", Dumped, mode="serialization")
        self.pydantic_definitions |= {prefix + name: each for name, each in schema.pop("$defs", {}).items()}
        return Pydantic(None, schema)

    def pydantic(self, annotation: Any) -> Converter:
        """Only a model is converted by Pydantic, so its schema says nothing of how another of its types arrives."""
        return ANYTHING
