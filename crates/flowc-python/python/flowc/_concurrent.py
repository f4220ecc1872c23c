"""Drives a run on the asyncio loop.

The loop advances the native task for a short slice at a time, and starts an asyncio task for each call, so the calls of
parallel branches overlap. A function that is not async runs in the loop's executor, or on a thread of its own if a model
has called it.

A run that has a store or MCP servers waits for the disk and for other processes, so it is advanced on a thread instead.
That thread is the run's own, because calls that never end could fill the loop's executor.
"""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from . import _native
from ._calls import Calls, Stream, is_direct_call, is_stream
from ._errors import ToolError
from ._threads import start_thread

# How long the VM keeps the loop from its other tasks.
SLICE_MS = 2

# How long a run on its own thread computes before the loop gets its calls and events, or can cancel it.
THREAD_SLICE_MS = 20

MAX_SLEEP_SECONDS = 24 * 60 * 60

# The calls of all runs that are on an executor's thread, and those among them that have not timed out or been cancelled.
RUNNING: set[object] = set()
WANTED: set[object] = set()

# How often a call that waits for a thread checks whether abandoned calls hold all of the threads.
CHECK_SECONDS = 1

MakeCall = Callable[[Calls, str, str, Any, asyncio.Event], Coroutine[Any, Any, None]]


class RunningCalls:
    """The asyncio task of each call that is under way. `wakeup` is set whenever the run has been given something."""

    def __init__(self, calls: Calls, wakeup: asyncio.Event, make_call: MakeCall) -> None:
        self.calls = calls
        self.wakeup = wakeup
        self.make_call = make_call
        self.tasks: dict[str, asyncio.Task[None]] = {}

    def serve_messages(self) -> list[Any]:
        """Starts and cancels calls as the run's messages say, and returns the events among them."""
        events = []
        for kind, request, data in self.calls.task.messages():
            if kind == "event":
                events.append(data)
            elif kind == "describe":
                self.calls.describe(request, data)
                self.wakeup.set()
            elif kind != "cancel":
                self.tasks[request] = asyncio.create_task(self.make_call(self.calls, kind, request, data, self.wakeup))
                self.tasks[request].add_done_callback(partial(self.ended, request))
            elif request in self.tasks:
                self.tasks[request].cancel()
        return events

    def ended(self, request: str, work: asyncio.Task[None]) -> None:
        del self.tasks[request]
        self.wakeup.set()
        # If the run cancelled it, this reply is dropped.
        if work.cancelled():
            self.calls.task.reply(request, {"error": "the call was cancelled"})
        elif (error := work.exception()) is not None:
            self.calls.task.reply(request, {"error": type(error).__name__})

    def cancel(self) -> list[asyncio.Task[None]]:
        """Cancels every call, and returns the tasks to wait for. As in a TaskGroup, none may outlive the call that made it."""
        for work in self.tasks.values():
            if not work.cancelling():
                work.cancel()
        return list(self.tasks.values())


async def drive(calls: Calls) -> _native.Report:
    task, loop, wakeup = calls.task, asyncio.get_running_loop(), asyncio.Event()
    running = RunningCalls(calls, wakeup, call)
    thread = ThreadPoolExecutor(1, "flowc-run") if task.may_block() else None
    cleanup: list[asyncio.Future[None]] = []

    task.on_wake(partial(loop.call_soon_threadsafe, wakeup.set))
    try:
        while True:
            wakeup.clear()
            step = await loop.run_in_executor(thread, task.advance, THREAD_SLICE_MS) if thread else task.advance(SLICE_MS)
            # Events come after the calls have started, so that a slow handler does not use up their timeouts.
            for event in running.serve_messages():
                assert calls.on_event is not None
                if inspect.isawaitable(handled := calls.on_event(event)):
                    await handled
            if not isinstance(step, float):
                return step
            await sleep(step, wakeup)
    except BaseException as error:
        if thread:
            # The thread may be in the middle of a commit, which it completes first.
            cleanup.append(asyncio.wrap_future(thread.submit(calls.cancel, error), loop=loop))
        else:
            calls.cancel(error)
        raise
    finally:
        task.on_wake(None)
        if thread:
            thread.shutdown(wait=False)
        if unfinished := [*running.cancel(), *cleanup]:
            await asyncio.wait(unfinished)


async def sleep(seconds: float, wakeup: asyncio.Event) -> None:
    if seconds == 0 or wakeup.is_set():
        return await asyncio.sleep(0)
    timer = asyncio.get_running_loop().call_later(min(seconds, MAX_SLEEP_SECONDS), wakeup.set)
    try:
        await wakeup.wait()
    finally:
        timer.cancel()


async def call(calls: Calls, kind: str, request: str, data: Any, wakeup: asyncio.Event, has_own_thread: bool = False) -> None:
    """Makes one call. With `has_own_thread`, it never waits for a thread of the loop's executor."""
    try:
        function = calls.bind(kind, data)
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)

        def started() -> None:
            calls.task.started(request)
            wakeup.set()

        if is_async:
            started()
            returned = function()
        elif has_own_thread or is_direct_call(kind, data):
            started()
            returned = await asyncio.wrap_future(start_thread(function))
        else:
            returned = await in_thread(function, started)
        if inspect.isawaitable(returned):
            returned = await returned
        if is_stream(kind, returned):
            pieces = returned if isinstance(returned, AsyncIterator) else from_threads(returned, has_own_thread)
            returned = await gather(Stream(calls.task, request), pieces, wakeup)
        calls.succeed(kind, request, returned)
    except Exception as error:  # noqa: BLE001 (whatever it raises is the node's error)
        calls.fail(request, error, kind)


async def in_thread(function: Callable[[], Any], started: Callable[[], None]) -> Any:
    """Calls `started` when the function gets a thread, or when calls that may never end are all that holds the threads."""
    loop, call, is_waiting = asyncio.get_running_loop(), object(), True
    watch: asyncio.TimerHandle

    def guarded() -> Any:
        nonlocal is_waiting
        is_waiting = False
        WANTED.add(call)
        RUNNING.add(call)
        try:
            loop.call_soon_threadsafe(started)
            return function()
        except StopIteration as error:
            # A future cannot hold this one, and would never end.
            raise ToolError("StopIteration") from error
        finally:
            RUNNING.discard(call)
            WANTED.discard(call)

    def check() -> None:
        nonlocal watch
        if is_waiting and RUNNING and not WANTED:
            started()
        elif is_waiting:
            watch = loop.call_later(CHECK_SECONDS, check)

    watch = loop.call_later(CHECK_SECONDS, check)
    try:
        return await asyncio.to_thread(guarded)
    finally:
        watch.cancel()
        WANTED.discard(call)


async def gather(stream: Stream, source: AsyncIterator[object], wakeup: asyncio.Event) -> dict[str, object]:
    try:
        async for piece in source:
            stream.add(piece)
            wakeup.set()
    finally:
        if inspect.isasyncgen(source):
            await source.aclose()
    return stream.answer()


async def from_threads(pieces: Iterator[object], has_own_thread: bool) -> AsyncIterator[object]:
    """Iterates off the loop. Every step runs in the same context, as a generator that sets a context variable expects."""
    loop, end = asyncio.get_running_loop(), object()
    step = partial(contextvars.copy_context().run, next, pieces, end)
    while (piece := await (asyncio.wrap_future(start_thread(step)) if has_own_thread else loop.run_in_executor(None, step))) is not end:
        yield piece
