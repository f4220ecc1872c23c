"""The state of a run that has finished or waits for a person."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, cast

from . import _native
from ._blocking import drive, refuse_async
from ._calls import Calls
from ._errors import RunError
from ._types import Attachments, Failure, Question, Usage

NO_ANSWER: Any = object()

Status = Literal["done", "failed", "waiting", "interrupted"]


class Outcome:
    """A run that is done, has failed, or waits for a person. A flow's failure is a status, and raises nothing."""

    __slots__ = ("_calls", "_parts", "_report", "_unresumed")

    def __init__(self, calls: Calls, report: _native.Report) -> None:
        self._calls = calls
        self._report = report
        self._parts: dict[str, Any] = {}
        # Of two threads that resume at once, only one can pop this.
        self._unresumed = [True]

    def _part(self, name: str, empty: type[Any] | None = None) -> Any:
        if name not in self._parts:
            part = self._report.part(name)
            self._parts[name] = empty() if part is None and empty else part
        return self._parts[name]

    @property
    def status(self) -> Status:
        """Whether the run is done, has failed or is waiting. Only `Store.load` and a stopped batch give one that is interrupted."""
        return cast("Status", self._part("status"))

    @property
    def result(self) -> Any:
        """What the flow returned; None unless it is done."""
        return self._part("result")

    @property
    def error(self) -> Failure | None:
        """Why it failed, if it has."""
        return cast("Failure | None", self._part("error"))

    @property
    def dictionary(self) -> dict[str, Any]:
        """The root flow's dictionary; empty while it waits."""
        return cast("dict[str, Any]", self._part("dictionary", dict))

    @property
    def session(self) -> dict[str, Any]:
        """The session store; empty while it waits."""
        return cast("dict[str, Any]", self._part("session", dict))

    @property
    def output(self) -> list[str]:
        """Every text that the run has sent to the user."""
        return cast("list[str]", self._part("output", list))

    @property
    def pending(self) -> list[Question]:
        """The open questions."""
        return cast("list[Question]", self._part("pending", list))

    @property
    def usage(self) -> Usage | None:
        """The tokens in total and for each model, if it has finished and a model reported any."""
        return cast("Usage | None", self._part("usage"))

    @property
    def conversation(self) -> dict[str, Any] | None:
        """What the next run of the conversation starts from; None while it waits, or if it had finished when it was loaded."""
        return cast("dict[str, Any] | None", self._part("conversation"))

    @property
    def run_id(self) -> str:
        """The run's id, by which `Store.load` and `flowc resume` find it if it is stored."""
        return cast("str", self._part("run"))

    def to_dict(self) -> dict[str, Any]:
        """The object that `flowc run` prints."""
        return self._report.whole()

    def raise_for_status(self) -> "Outcome":
        """Raises RunError if the run has failed, and otherwise returns this outcome, which may be waiting."""
        if (error := self.error) is not None:
            # A store keeps the error of a finished run, but not the source to show it in.
            rendered = self._report.rendered_error() or f"{error['type']}: {error['message']}"
            raise RunError(rendered, error, self.run_id) from self._calls.cause_of(error["message"])
        return self

    def snapshot(self) -> bytes:
        """The whole state of a waiting run, for `Program.restore`."""
        self._check_waiting()
        return self._report.snapshot() or self._calls.task.snapshot()

    def resume(
        self, answer: Any = NO_ANSWER, *, to: str | None = None, attachments: Attachments | None = None, live: bool = False
    ) -> "Outcome":
        """Answers a question and goes on, with the same functions. A waiting outcome is resumed once.

        `to` picks a question by its id or its node. Without it, the answer goes to the only question for the user. An
        answer that does not fit raises ValueError, one after the question's deadline raises TimeoutError, and neither
        changes anything. With no answer, only the deadlines that have passed fire. `live` lifts the run's mocks and
        `network=False`. `attachments` are the files of the user's answer, as for `Program.run`.

        A stored run is loaded again first. If someone else has answered the question meanwhile, this raises ConflictError.
        """
        refuse_async(self._calls, "resume_async")
        with self._resuming(answer, to, attachments, live) as calls:
            return Outcome(calls, drive(calls))

    async def resume_async(
        self, answer: Any = NO_ANSWER, *, to: str | None = None, attachments: Attachments | None = None, live: bool = False
    ) -> "Outcome":
        """As `resume`, in the way of `Program.run_async`."""
        from ._concurrent import drive

        with self._resuming(answer, to, attachments, live) as calls:
            return Outcome(calls, await drive(calls))

    def _check_waiting(self) -> None:
        if self.status not in ("waiting", "interrupted"):
            raise RuntimeError(f"the run is not waiting; its status is {self.status!r}")
        if not self._unresumed:
            raise RuntimeError("this outcome has been resumed already; to go on from one point twice, take a snapshot first")

    @contextmanager
    def _resuming(self, answer: object, to: str | None, attachments: Attachments | None, live: bool) -> Iterator[Calls]:
        """Gives the run to go on with, and marks this outcome as resumed."""
        self._check_waiting()
        if answer is NO_ANSWER and attachments:
            answer = ""
        if answer is NO_ANSWER and to is not None:
            raise ValueError("to= needs an answer")
        try:
            self._unresumed.pop()
        except IndexError:
            raise RuntimeError("another thread is resuming this outcome") from None
        calls = None
        try:
            calls = self._calls.resumed(self._report, None if answer is NO_ANSWER else (to, answer, attachments), live)
            yield calls
        except BaseException:
            # An exception ends a run that is being driven in memory. A stored run survives, and refuses a second answer itself.
            if calls is None or isinstance(calls.source, Path):
                self._unresumed.append(True)
            raise

    def __repr__(self) -> str:
        if self.status == "interrupted" and not self.pending:
            return "<flowc.Outcome interrupted>"
        name = {"done": "result", "failed": "error"}.get(self.status, "pending")
        short = reprlib.Repr()
        short.maxstring, short.maxdict = 200, 8
        return f"<flowc.Outcome {self.status}, {name}={short.repr(self._part(name))}>"
