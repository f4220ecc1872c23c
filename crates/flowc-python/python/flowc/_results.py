"""Turns the objects that tools commonly return into JSON data.

The native code reads a result, and calls `simplify` for each part that is not JSON already, as `json.dumps` calls its
`default`. A result of plain data therefore costs nothing here, and this module's imports wait until they are needed.
"""

from collections.abc import Mapping


def simplify(value: object) -> object:
    """Returns a value that is one step closer to JSON, or `NotImplemented` for a type that flowc does not know."""
    import dataclasses
    from datetime import date, time
    from decimal import Decimal
    from enum import Enum
    from pathlib import PurePath
    from uuid import UUID

    if isinstance(value, type):
        return NotImplemented
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    # A float would lose some of a Decimal's digits.
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if callable(dump := getattr(value, "model_dump", None)):
        return dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return NotImplemented
