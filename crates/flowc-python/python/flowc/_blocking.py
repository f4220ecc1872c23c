"""Drives a run on the calling thread.

The loop advances the native task, and then serves the messages that it has left: events go to `on_event`, and calls go
into a queue. Calls are made one at a time, and only when the run has nothing else to do. The exception is a function
that a model calls directly. It is only started, on a thread of its own, so that the calls of one round overlap.
"""

import inspect
import threading
from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _native
from ._calls import Calls, Stream, is_direct_call, is_stream
from ._errors import ToolError

if TYPE_CHECKING:
    from concurrent.futures import Future

# Python sees Ctrl-C only between calls of the VM, and on Windows only between waits.
SLICE_MS = 50


def drive(calls: Calls) -> _native.Report:
    try:
        # Many runs end here, and need none of what follows.
        if calls.on_event is None and not isinstance(step := calls.task.advance(SLICE_MS), float):
            return step
        return serve(calls)
    except BaseException as error:
        calls.cancel(error)
        raise


def serve(calls: Calls) -> _native.Report:
    task, wakeup = calls.task, threading.Event()
    queue: dict[str, Generator[bool, None, None]] = {}
    # What a function has raised on another thread in order to stop the program, such as SystemExit.
    interrupts: list[BaseException] = []
    task.on_wake(wakeup.set)
    try:
        while True:
            wakeup.clear()
            if interrupts:
                raise interrupts[0]
            step = task.advance(SLICE_MS)
            for kind, request, data in task.messages():
                if kind == "event":
                    assert calls.on_event is not None
                    if inspect.iscoroutine(unfinished_event := calls.on_event(data)):
                        unfinished_event.close()
                        raise TypeError("on_event is async, so it needs run_async or resume_async")
                elif kind == "describe":
                    calls.describe(request, data)
                    wakeup.set()
                elif is_direct_call(kind, data):
                    queue[request] = start_call(calls, request, data, wakeup, interrupts)
                elif kind != "cancel":
                    queue[request] = call(calls, kind, request, data)
                elif request in queue:
                    queue.pop(request).close()
            if not isinstance(step, float):
                return step
            # The run first processes every answer that it has, since that may cancel queued calls.
            if step > 0 and queue:
                request = next(iter(queue))
                if not next(queue[request], False):
                    queue.pop(request).close()
            elif step > 0:
                wakeup.wait(min(step, SLICE_MS / 1000))
    finally:
        task.on_wake(None)
        for unfinished in queue.values():
            unfinished.close()


def call(calls: Calls, kind: str, request: str, data: Any) -> Generator[bool, None, None]:
    """Makes one call. It pauses after each piece of a stream, so that its event goes out and a timeout can end it."""
    try:
        calls.task.started(request)
        returned = calls.bind(kind, data)()
        refuse_awaitable(kind, returned)
        if is_stream(kind, returned):
            stream = Stream(calls.task, request)
            try:
                for piece in returned:
                    stream.add(piece)
                    yield True
            finally:
                if inspect.isgenerator(returned):
                    returned.close()
            returned = stream.answer()
        calls.succeed(kind, request, returned)
    except Exception as error:  # noqa: BLE001 (whatever it raises is the node's error)
        calls.fail(request, error, kind)


def start_call(calls: Calls, request: str, data: Any, wakeup: threading.Event, interrupts: list[BaseException]) -> Generator[bool, None, None]:
    """Starts a call on another thread. That thread gives the answer, so it counts even while this one is in a slow call."""
    from ._threads import start_thread  # slow to import

    try:
        calls.task.started(request)
        future = start_thread(calls.bind("tool", data))
        future.add_done_callback(partial(finish_call, calls, request, wakeup, interrupts))
    except Exception as error:  # noqa: BLE001 (whatever it raises is the call's error)
        calls.fail(request, error)
    yield False


def finish_call(calls: Calls, request: str, wakeup: threading.Event, interrupts: list[BaseException], future: "Future[Any]") -> None:
    try:
        refuse_awaitable("tool", future.result())
        calls.succeed("tool", request, future.result())
    except Exception as error:  # noqa: BLE001 (whatever it raises is the call's error)
        calls.fail(request, error)
    except BaseException as error:  # noqa: BLE001 (the thread that drives the run raises it)
        interrupts.append(error)
    wakeup.set()


def refuse_awaitable(kind: str, returned: object) -> None:
    if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
        if inspect.iscoroutine(returned):
            returned.close()
        raise ToolError(f"the {kind} is async, so it needs run_async or resume_async", permanent=True)


def refuse_async(calls: Calls, instead: str) -> None:
    """Raises TypeError if any function is async. This is checked before the run has done anything."""
    for name, function in calls.functions():
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{name} is async, so use {instead}")
