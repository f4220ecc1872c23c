"""The file in which runs are saved, so that any process can continue them."""

import os
import pathlib
from typing import Unpack

from . import _native
from ._calls import Calls
from ._outcome import Outcome
from ._tools import name_tools
from ._types import HostOptions, RunSummary


class Store:
    """An SQLite file of runs and conversations, which the command `flowc` can use at the same time.

    Pass it to `Program.run` as `store=`. The file is created when the first run is saved. It is open only during a call,
    so there is nothing to close, and threads and processes may share one Store.
    """

    __slots__ = ("_path",)

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not os.fspath(path):
            raise ValueError("the path of a store cannot be empty")
        self._path = pathlib.Path(path).absolute()

    @property
    def path(self) -> pathlib.Path:
        """The absolute path of the file."""
        return self._path

    def load(self, run_id: str, **options: Unpack[HostOptions]) -> Outcome:
        """The outcome of a stored run as it stands. Nothing runs until you resume it, and it holds no lock.

        The options are those of `Program.restore`, and apply when the outcome is resumed. The status `interrupted` means
        that the run stopped before it had finished or come to wait; `resume()` continues it.

        Raises StoreError if there is no such run, and ConflictError if it is running now.
        """
        name_tools(options)
        calls = Calls(self._path, _native.inspect_run(self._path, run_id, options), options)
        report = calls.task.advance(0)
        assert not isinstance(report, float)
        return Outcome(calls, report)

    def runs(self) -> list[RunSummary]:
        """Every run, oldest first, as `flowc runs --format json` lists them."""
        return _native.list_runs(self._path)

    def __reduce__(self) -> tuple[object, tuple[pathlib.Path]]:
        return Store, (self._path,)

    def __repr__(self) -> str:
        return f"flowc.Store({os.fspath(self._path)!r})"
