"""Compiles and runs AI-agent flow graphs.

    outcome = flowc.compile("flows").run(input={"sku": "tea"}, tools={"look_up_price": look_up_price})
    print(outcome.status, outcome.result)
"""

from ._errors import CompileError, Error, LoadError, RunError, ToolError
from ._native import VERSION as __version__
from ._outcome import Outcome
from ._program import Program, compile, load
from ._types import Failure, Finding, HostOptions, Limits, Question, RunOptions

__all__ = [
    "CompileError",
    "Error",
    "Failure",
    "Finding",
    "HostOptions",
    "Limits",
    "LoadError",
    "Outcome",
    "Program",
    "Question",
    "RunError",
    "RunOptions",
    "ToolError",
    "__version__",
    "compile",
    "load",
]

# Tracebacks and pickles then name them as users do, and not by modules that may move.
for _public in CompileError, Error, LoadError, Outcome, Program, RunError, ToolError, compile, load:
    _public.__module__ = __name__
