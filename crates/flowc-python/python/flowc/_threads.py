"""Runs a function that a model has called on a thread of its own, so that the calls of one round overlap.
Every plain function of a batch runs in this way too.

A pool would make the calls of a large round wait for each other. The run's limit on open requests bounds the threads
instead. They are daemons, so a call that has timed out and never returns does not keep the process alive.
"""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from ._errors import ToolError


def start_thread(function: Callable[[], Any]) -> Future[Any]:
    """Calls `function` in a copy of the current context."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration:
            # An asyncio future cannot hold this one, and would never end.
            future.set_exception(ToolError("StopIteration"))
        except BaseException as error:  # noqa: BLE001 (the thread that drives the run handles it)
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="flowc-tool", daemon=True).start()
    return future
