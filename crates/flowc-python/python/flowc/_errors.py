"""The exceptions. Each keeps its parts in `args`, so that it survives pickling."""

from typing import TYPE_CHECKING

from ._types import Failure, Finding

if TYPE_CHECKING:
    from ._outcome import Outcome


class Error(Exception):
    """The base of flowc's own exceptions."""


class LoadError(Error):
    """A file, a `.flowb` or a snapshot cannot be read, or `compile` cannot get the tools of an MCP server."""


class CompileError(Error):
    """The flows have errors. Its text draws the first 20, and `findings` has all, with the warnings."""

    def __init__(self, rendered: str, findings: list[Finding]) -> None:
        super().__init__(rendered, findings)
        self.findings = findings

    def __str__(self) -> str:
        return f"the flows do not compile\n{self.args[0]}".rstrip()


class RunError(Error):
    """What `Outcome.raise_for_status` raises. If a tool or model raised the error, that exception is its cause."""

    def __init__(self, rendered: str, error: Failure, run_id: str | None = None) -> None:
        super().__init__(rendered, error, run_id)
        self.run_id = run_id
        self.error = error

    def __str__(self) -> str:
        return f"the run failed\n{self.args[0]}".rstrip()


class StoreError(Error):
    """A store cannot do what was asked. What it held is intact. `run_id` names the run concerned, if there is one."""

    def __init__(self, message: str, run_id: str | None = None) -> None:
        super().__init__(message, run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return str(self.args[0])


class ConflictError(StoreError):
    """Another caller is using the stored run or conversation, or has changed it first."""


class SetupError(Error):
    """A stored run needs a tool, a model, a key or a secret that it was not given.

    The run `run_id` is saved with every answer that it has. Load it with what `node` needs, and resume it with no answer.
    """

    def __init__(self, message: str, run_id: str, node: str) -> None:
        super().__init__(message, run_id, node)
        self.run_id = run_id
        self.node = node

    def __str__(self) -> str:
        return str(self.args[0])


class BatchStopped(Error):
    """`Program.run_many` stopped before its last row. `reason` is "budget", or "setup" for a cause such as a bad key.

    `outcomes` has the rows up to the last that finished, in order. Outcomes cannot be pickled, so a pickled copy has none.
    """

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason
        self.outcomes: list[Outcome] = []

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args


class ToolError(Error):
    """For a tool or model to raise, so that the flow gets exactly this message.

    With `permanent`, only a `retry` that names the error's type tries again.
    """

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent
