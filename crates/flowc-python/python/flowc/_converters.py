"""Converters, each of which gives the JSON Schema of one Python type, and turns JSON data into that type.

Keeping both in one object ensures that a model is held to exactly what it was told. A converter is lenient where the
meaning is clear, so "3" becomes 3 and null stands for an omitted argument. In strict mode it is not, and a union uses that
to prefer the member that fits as it is.
"""

import json
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

Schema = dict[str, Any]

# A model that sends a long list of wrong items needs to hear of only a few.
MAX_PROBLEMS = 10


class Invalid(Exception):
    """Data does not fit its type. Each problem is a path, such as `.items[0]`, and what is wrong there."""

    def __init__(self, *problems: tuple[str, str]) -> None:
        super().__init__()
        self.problems = problems

    def __str__(self) -> str:
        return "; ".join(f"`{path.removeprefix('.')}` {problem}" for path, problem in self.problems[:MAX_PROBLEMS])


def mismatch(wanted: str, value: object) -> Invalid:
    shown = json.dumps(value, ensure_ascii=False) if not isinstance(value, list | dict) else reprlib.repr(value)
    return Invalid(("", f"must be {wanted}, not {shown if len(shown) <= 80 else shown[:80] + '…'}"))


class Converter(Protocol):
    @property
    def wanted(self) -> str:
        """What the data must be, such as "an integer"."""

    def describe(self) -> Schema: ...

    def convert(self, value: Any, is_strict: bool) -> Any: ...


def convert_all(parts: Iterable[tuple[str, Converter, object]], is_strict: bool, problems: Iterable[tuple[str, str]] = ()) -> list[Any]:
    """Converts the parts of a container, each of which has a path. It reports all their problems together."""
    converted, found = [], list(problems)
    for path, converter, value in parts:
        try:
            converted.append(converter.convert(value, is_strict))
        except Invalid as error:
            found += [(path + rest, problem) for rest, problem in error.problems]
    if found:
        raise Invalid(*found)
    return converted


@dataclass
class Scalar:
    """`parse` makes the value from data of the `exact` types, and unless it is strict, from the `lenient` ones too."""

    wanted: str
    schema: Schema
    parse: Callable[[Any], object]
    exact: tuple[type, ...]
    lenient: tuple[type, ...] = ()

    def describe(self) -> Schema:
        return dict(self.schema)

    def convert(self, value: Any, is_strict: bool) -> Any:
        if type(value) not in (self.exact if is_strict else self.exact + self.lenient):
            raise mismatch(self.wanted, value)
        try:
            return self.parse(value)
        except (ValueError, ArithmeticError, KeyError):
            raise mismatch(self.wanted, value) from None


@dataclass
class Choice:
    """A `Literal` or an `Enum`. Each option is its JSON form and its value."""

    options: list[tuple[Any, object]]

    @property
    def wanted(self) -> str:
        return "one of " + ", ".join(json.dumps(data, ensure_ascii=False) for data, _ in self.options)

    def describe(self) -> Schema:
        names = {str: "string", int: "integer", float: "number", bool: "boolean"}
        types = {names.get(type(data)) for data, _ in self.options}
        common = {"type": types.pop()} if len(types) == 1 and None not in types else {}
        return common | {"enum": [data for data, _ in self.options]}

    def convert(self, value: Any, is_strict: bool) -> Any:
        for data, option in self.options:
            # In Python, True equals 1.
            if data == value and isinstance(data, bool) == isinstance(value, bool):
                return option
        for data, option in self.options:
            if not is_strict and json.dumps(data) == value:
                return option
        raise mismatch(self.wanted, value)


@dataclass
class Union:
    members: list[Converter]

    @property
    def wanted(self) -> str:
        return " or ".join(dict.fromkeys(member.wanted for member in self.members))

    def describe(self) -> Schema:
        return {"anyOf": [member.describe() for member in self.members]}

    def convert(self, value: Any, is_strict: bool) -> Any:
        failures: list[Invalid] = []
        for strictly in (True,) if is_strict else (True, False):
            failures = []
            for member in self.members:
                try:
                    return member.convert(value, strictly)
                except Invalid as error:
                    failures.append(error)
        # A member that has rejected only a part of the data is probably the one that was meant.
        partly_fitting = [error for error in failures if error.problems[0][0]]
        raise min(partly_fitting, key=lambda error: len(error.problems), default=mismatch(self.wanted, value))


@dataclass
class Items:
    """A list, a set or a tuple of any length."""

    build: Callable[[list[Any]], object]
    item: Converter
    wanted = "an array"

    def describe(self) -> Schema:
        return {"type": "array", "items": self.item.describe()}

    def convert(self, value: Any, is_strict: bool) -> Any:
        if not isinstance(value, list):
            raise mismatch(self.wanted, value)
        items = convert_all(((f"[{index}]", self.item, item) for index, item in enumerate(value)), is_strict)
        return build(lambda: self.build(items))


@dataclass
class FixedTuple:
    items: list[Converter]

    @property
    def wanted(self) -> str:
        return f"an array of {len(self.items)} items"

    def describe(self) -> Schema:
        schemas = [item.describe() for item in self.items]
        distinct = [schema for index, schema in enumerate(schemas) if schema not in schemas[:index]]
        # Some providers refuse an array that has no `items`.
        items = {"prefixItems": schemas, "items": {"anyOf": distinct}} if len(distinct) > 1 else {"items": next(iter(distinct), {})}
        return {"type": "array", **items, "minItems": len(schemas), "maxItems": len(schemas)}

    def convert(self, value: Any, is_strict: bool) -> Any:
        if not isinstance(value, list) or len(value) != len(self.items):
            raise mismatch(self.wanted, value)
        return tuple(convert_all(((f"[{index}]", self.items[index], item) for index, item in enumerate(value)), is_strict))


@dataclass
class Dictionary:
    key: Converter
    value: Converter
    wanted = "an object"

    def describe(self) -> Schema:
        keys = self.key.describe()
        names = {"propertyNames": keys} if keys.get("type") == "string" and len(keys) > 1 else {}
        return {"type": "object", "additionalProperties": self.value.describe() or True, **names}

    def convert(self, value: Any, is_strict: bool) -> Any:
        if not isinstance(value, dict):
            raise mismatch(self.wanted, value)
        # JSON has only strings as keys, even for a dict of integers.
        keys = convert_all(((f".{key} (the key)", self.key, key) for key in value), is_strict=False)
        return dict(zip(keys, convert_all(((f".{key}", self.value, item) for key, item in value.items()), is_strict)))


@dataclass
class Field:
    """A parameter of a function, or a field of a class."""

    converter: Converter
    is_required: bool
    # What its schema has besides its type, such as `description`.
    keywords: Schema = field(default_factory=dict)
    # Makes the value of an omitted field, if the function or class would not do so itself.
    default: Callable[[], object] | None = None

    def takes_null(self) -> bool:
        try:
            self.converter.convert(None, is_strict=True)
        except Invalid:
            return False
        return True


@dataclass
class Record:
    """A dataclass, a TypedDict, a NamedTuple, or the parameters of a function. `make` takes the fields as keywords."""

    make: Callable[..., object]
    fields: dict[str, Field] = field(default_factory=dict)
    # The type of any further keys, as for `**keywords`, and the names that those must not have.
    others: Converter | None = None
    hidden: set[str] = field(default_factory=set)
    wanted = "an object"

    def describe(self) -> Schema:
        return {
            "type": "object",
            "properties": {name: each.converter.describe() | each.keywords for name, each in self.fields.items()},
            "required": [name for name, each in self.fields.items() if each.is_required],
            "additionalProperties": self.others is not None and (self.others.describe() or True),
        }

    def convert(self, value: Any, is_strict: bool) -> Any:
        if not isinstance(value, dict):
            raise mismatch(self.wanted, value)
        given: dict[str, Converter] = {}
        defaults: dict[str, object] = {}
        problems = []
        for name, each in self.fields.items():
            if name in value and (value[name] is not None or each.is_required or each.takes_null()):
                given[name] = each.converter
            elif each.default is not None:
                defaults[name] = each.default()
            elif each.is_required:
                problems.append((f".{name}", "is missing"))
        for name in (name for name in value if name not in self.fields):
            if self.others is None or name in self.hidden:
                problems.append((f".{name}", f"is unknown (the names are: {', '.join(self.fields) or 'none'})"))
            else:
                given[name] = self.others
        converted = convert_all(((f".{name}", converter, value[name]) for name, converter in given.items()), is_strict, problems)
        return build(lambda: self.make(**defaults, **dict(zip(given, converted))))


@dataclass
class Reference:
    """A use of a type inside its own definition. The type's schema is listed under `$defs`."""

    name: str
    target: Converter | None = None
    wanted = "an object"

    def describe(self) -> Schema:
        return {"$ref": f"#/$defs/{self.name}"}

    def convert(self, value: Any, is_strict: bool) -> Any:
        assert self.target is not None
        return self.target.convert(value, is_strict)


@dataclass
class Annotation:
    """A type whose schema has a description from `Annotated`."""

    inner: Converter
    description: str

    @property
    def wanted(self) -> str:
        return self.inner.wanted

    def describe(self) -> Schema:
        return self.inner.describe() | {"description": self.description}

    def convert(self, value: Any, is_strict: bool) -> Any:
        return self.inner.convert(value, is_strict)


@dataclass
class Pydantic:
    """A type that Pydantic describes and validates. `adapter` is its `TypeAdapter`."""

    adapter: Any
    schema: Schema

    @property
    def wanted(self) -> str:
        return f"a valid {self.schema.get('title') or self.schema.get('type') or 'value'}"

    def describe(self) -> Schema:
        return dict(self.schema)

    def convert(self, value: Any, is_strict: bool) -> Any:
        from pydantic import ValidationError

        try:
            return self.adapter.validate_json(json.dumps(value), strict=is_strict or None)
        except ValidationError as error:
            paths = ("".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in each["loc"]) for each in error.errors())
            raise Invalid(*((path, f"is invalid: {each['msg']}") for path, each in zip(paths, error.errors()))) from None


def build(make: Callable[[], object]) -> object:
    """Makes a value from converted parts. A class may still refuse them, as in its `__post_init__`."""
    try:
        return make()
    except (TypeError, ValueError) as error:
        raise Invalid(("", f"is invalid: {error}")) from error
