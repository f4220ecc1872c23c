"""Serves the calls of a batch, for `Program.run_many`.

The native engine drives the rows on threads of its own. Their calls are served on an asyncio loop, as those of
`run_async` are, except that every plain function gets a thread, since an executor would cap the concurrency. `run_many`
starts a loop on another thread, so it works where one is running already, and its own thread only waits for Ctrl-C.

Whatever ends a batch early, the engine is interrupted before any call is cancelled. The rows under way would otherwise
fail, and a store would keep those failures as their results.
"""

import asyncio
import inspect
import os
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, cast

from . import _native
from ._blocking import SLICE_MS
from ._calls import Calls
from ._concurrent import RunningCalls, call
from ._errors import BatchStopped
from ._outcome import Outcome
from ._store import Store
from ._threads import start_thread
from ._tools import name_tools
from ._types import BatchOptions

# How long an interrupted `run_many` waits for the async functions that it has cancelled.
CLEANUP_SECONDS = 2

# The options of a batch as a whole, each with its type, the words for that type, and its default.
SETTINGS: dict[str, tuple[type, str, object]] = {
    "concurrency": (int, "an int", 64),
    "rate": (str, 'a str such as "500/min"', None),
    "budget_tokens": (int, "an int", None),
    "keep_going": (bool, "True or False", False),
    "store": (Store, "a flowc.Store", None),
    "retry_failed": (bool, "True or False", False),
    "allow_changes": (bool, "True or False", False),
}


class Batch:
    def __init__(self, native: _native.Batch, calls: Calls, is_stored: bool) -> None:
        self.native = native
        self.calls = calls
        self.is_stored = is_stored
        # The exception that has interrupted the batch.
        self.cause: BaseException | None = None

    def run(self) -> list[Outcome]:
        serving = []
        try:
            serving.append(start_thread(lambda: asyncio.run(self.serve())))
            while not wait(serving, SLICE_MS / 1000).done:
                pass
            serving[0].result()
            return self.outcomes()
        except BaseException as error:
            self.interrupt(error)
            self.add_outcomes(error, self.outcomes())
            wait(serving, CLEANUP_SECONDS)
            raise

    async def run_async(self) -> list[Outcome]:
        try:
            await self.serve()
            return self.outcomes()
        except BaseException as error:
            self.add_outcomes(error, await asyncio.wrap_future(start_thread(self.outcomes)))
            raise

    async def serve(self) -> None:
        """Runs the batch, and raises an exception if it does not come to its last row."""
        loop, waiter = asyncio.get_running_loop(), ThreadPoolExecutor(1, "flowc-batch")
        # The engine wakes itself when it gets an answer, so nothing waits for this event.
        running = RunningCalls(self.calls, asyncio.Event(), self.call)
        try:
            ended, has_more = start_thread(self.native.run), True
            while has_more:
                has_more = await loop.run_in_executor(waiter, self.native.wait_for_messages)
                self.check_interrupt()
                for event in running.serve_messages():
                    assert self.calls.on_event is not None
                    if inspect.isawaitable(handled := self.calls.on_event(event)):
                        await handled
                    self.check_interrupt()
            if (stop := await asyncio.wrap_future(ended)) is not None:
                reason, message = stop
                raise BatchStopped(f"the batch stopped early, because {message}", reason)
        finally:
            self.native.interrupt()
            waiter.shutdown(wait=False)
            if unfinished := running.cancel():
                await asyncio.wait(unfinished)

    async def call(self, calls: Calls, kind: str, request: str, data: Any, wakeup: asyncio.Event) -> None:
        try:
            await call(calls, kind, request, data, wakeup, has_own_thread=True)
        except (KeyboardInterrupt, SystemExit) as error:
            self.interrupt(error)

    def interrupt(self, cause: BaseException) -> None:
        """Stops the batch, from any thread."""
        self.cause = self.cause or cause
        self.native.interrupt()

    def check_interrupt(self) -> None:
        if self.cause is not None:
            raise self.cause

    def outcomes(self) -> list[Outcome]:
        """Waits for the engine to stop, and returns what it has finished."""
        return [RowOutcome(self.calls, report) for report in self.native.reports()]

    def add_outcomes(self, error: BaseException, outcomes: list[Outcome]) -> None:
        vars(error)["outcomes"] = outcomes
        if finished := sum(outcome.status != "interrupted" for outcome in outcomes):
            error.add_note(f"The `outcomes` of this exception has the rows that had finished: {finished} in all.")
            if self.is_stored:
                error.add_note(f"They are saved in {self.calls.source}, and the same call goes on from there.")


def prepare(program: _native.Program, rows: object, options: BatchOptions) -> Batch:
    """Checks the arguments of `run_many`, and returns a batch that has not begun."""
    if isinstance(rows, Mapping | bytes | bytearray) or not isinstance(rows, Iterable | os.PathLike):
        raise TypeError(f"rows must be an iterable of dicts or a path, not {type(rows).__name__}")
    for name in options:
        if name not in BatchOptions.__optional_keys__:
            raise TypeError(f"run_many has no option {name}=; there are {', '.join(BatchOptions.__annotations__)}")
    name_tools(options)
    settings = take_settings(cast("dict[str, Any]", options))
    store = settings["store"] or Store(_native.DEFAULT_STORE)
    is_stored = settings["store"] is not None
    native = program.prepare_batch(rows, settings | {"store": store.path, "stores_all_rows": is_stored}, options)
    return Batch(native, Calls(store.path, native.task, options), is_stored)


def take_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Removes the options that concern the batch as a whole, and returns them with their defaults."""
    settings = {}
    for name, (kind, wanted, default) in SETTINGS.items():
        given = options.pop(name, None)
        if given is not None and (not isinstance(given, kind) or (kind is int and isinstance(given, bool))):
            raise TypeError(f"{name} must be {wanted}, not {type(given).__name__}")
        if kind is int and isinstance(given, int) and not 1 <= given <= sys.maxsize:
            raise ValueError(f"{name} must be from 1 to {sys.maxsize}, not {given}")
        settings[name] = default if given is None else given
    for name in "retry_failed", "allow_changes":
        if settings[name] and settings["store"] is None:
            raise TypeError(f"{name}= needs store=")
    return settings


class RowOutcome(Outcome):
    """The outcome of one row. The rows share their `Calls`, whose source is the store that has those that wait."""

    __slots__ = ()

    def snapshot(self) -> bytes:
        self._check_waiting()
        assert isinstance(self._calls.source, Path)
        return Store(self._calls.source).load(self.run_id).snapshot()

    def _check_waiting(self) -> None:
        if self.status == "interrupted":
            raise RuntimeError("the batch stopped before this row had finished; call run_many again")
        super()._check_waiting()
