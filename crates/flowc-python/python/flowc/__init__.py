"""Compiles and runs AI-agent flow graphs.

    outcome = flowc.compile("flows").run(input={"sku": "tea"}, tools={"look_up_price": look_up_price})
    print(outcome.status, outcome.result)
"""

from ._errors import (
    BatchStopped,
    CompileError,
    ConflictError,
    Error,
    LoadError,
    RunError,
    SetupError,
    StoreError,
    ToolError,
)
from ._native import VERSION as __version__
from ._outcome import Outcome
from ._program import Program, compile, load
from ._store import Store
from ._types import (
    BatchOptions,
    Failure,
    File,
    Finding,
    HostOptions,
    Limits,
    ModelUsage,
    Question,
    RunOptions,
    RunSummary,
    Usage,
)

__all__ = [
    "BatchOptions",
    "BatchStopped",
    "CompileError",
    "ConflictError",
    "Error",
    "Failure",
    "File",
    "Finding",
    "HostOptions",
    "Limits",
    "LoadError",
    "ModelUsage",
    "Outcome",
    "Program",
    "Question",
    "RunError",
    "RunOptions",
    "RunSummary",
    "SetupError",
    "Store",
    "StoreError",
    "ToolError",
    "Usage",
    "__version__",
    "compile",
    "load",
]

# Tracebacks and pickles then name them as users do, and not by modules that may move.
for _public in (
    *(BatchStopped, CompileError, ConflictError, Error, LoadError, RunError, SetupError, StoreError, ToolError),
    *(Outcome, Program, Store, compile, load),
):
    _public.__module__ = __name__
