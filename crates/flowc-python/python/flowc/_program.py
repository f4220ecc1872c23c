"""Compiling and loading programs, and beginning their runs."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from . import _native
from ._blocking import drive, refuse_async
from ._calls import Calls
from ._errors import CompileError, LoadError
from ._outcome import Outcome
from ._store import Store
from ._tools import describe_tools, name_tools
from ._types import BatchOptions, Finding, HostOptions, RunOptions

Path = str | os.PathLike[str]
Rows = Iterable[Mapping[str, object] | None] | Path


def compile(
    source: Path | Iterable[Path] | Mapping[str, str],
    *,
    tools: Mapping[str, Any] | Iterable[Any] | None = None,
    mcp: dict[str, Any] | Path | None = None,
) -> "Program":
    """Checks and compiles a flow file, a folder of them, several of those, or a mapping of file names to their texts.

    A mapping may also hold the scripts and prompt files that the flows name.

    tools, mcp: all the tools that a run will get, as for `Program.run`. With either, the names and arguments of the flows'
        tools are checked too. No tool is called, and the program does not keep them.

    Raises CompileError, which carries the findings, or LoadError if an MCP server cannot be asked for its tools.
    """
    functions = None if tools is None else describe_tools(tools)
    if isinstance(source, Mapping):
        if not all(isinstance(text, str) for text in source.values()):
            raise TypeError("a mapping must give each file's name its text; write a flow that is data with json.dumps")
        native, findings, rendered = _native.compile_texts(dict(source), functions, mcp)
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else list(source)
        if not paths:
            raise ValueError("there is no path to compile")
        for path in paths:
            if not isinstance(path, str | os.PathLike):
                raise TypeError("a path must be a str or a Path; flowc.load takes the bytes of a .flowb")
            if "\n" in os.fspath(path):
                raise ValueError("this is text and not a path; pass it as {'name.flow.yaml': text}")
            if os.fspath(path).endswith(".flowb"):
                raise ValueError(f"{os.fspath(path)} is compiled already; use flowc.load")
            os.stat(path)  # for Python's own FileNotFoundError
        native, findings, rendered = _native.compile_paths(paths, functions, mcp)
    if native is None:
        raise CompileError(rendered, findings)
    return Program(native, findings)


def load(source: Path | bytes | bytearray | memoryview) -> "Program":
    """Loads and verifies a `.flowb` file, or its bytes. Raises LoadError."""
    if isinstance(source, bytes | bytearray | memoryview):
        return Program(_native.load(bytes(source)), [])
    with open(os.fspath(source), "rb") as file:
        try:
            return load(file.read())
        except LoadError as error:
            raise LoadError(f"{os.fspath(source)}: {error}") from None


class Program:
    """Compiled flows, from `compile` or `load`. Any number of threads and tasks may run one at once."""

    __slots__ = ("_findings", "_native")

    def __init__(self, native: _native.Program, findings: list[Finding]) -> None:
        self._native = native
        self._findings = findings

    @property
    def entries(self) -> list[str]:
        """The names at which a run can start."""
        return self._native.entries()

    @property
    def findings(self) -> list[Finding]:
        """The compiler's warnings. A loaded program has none."""
        return self._findings

    def to_bytes(self) -> bytes:
        """The program as a `.flowb` file."""
        return self._native.to_bytes()

    def run(self, input: Mapping[str, object] | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """Runs until the flow is done, has failed, or can only wait for a person.

        The functions of `tool` nodes, `model` and `on_event` are called on this thread, one at a time. A function that a
        model calls directly runs on a thread of its own, so that the calls of one round overlap.

        input: the first dictionary.
        tools: a list of functions, or a dict from names to functions. Each gets its arguments as keywords. A model learns
            about a function from its annotations and docstring, and its arguments are converted to the annotated types.
        mcp: the servers for the other tools, as the path of a file that `--mcp` takes or a dict of that shape.
        model: answers `agent` nodes in place of the providers. It gets the request's payload, and returns text, an
            answer such as {"toolCalls": […]}, or an iterator of pieces of text that may end with such a dict.
        on_event: gets each event as it happens, in the form of a line of `flowc run --trace`.
        trace: adds events for each node, edge, call and branch, and for the start and end of the run.
        network: False keeps the flow from HTTP, from the providers, and from secrets in the environment.
        mocks: canned answers, as a dict or a file. Time is then virtual, and the network is off.
        now, limits: the start time, and what the run may use.
        entry: where to start, if several entries could be meant.
        vars, message: custom variables, and the user's message.
        attachments: the files of that message, each a path or a dict of `name`, `mediaType` and `data` in base64.
        conversation: the `conversation` of the previous run's outcome.
        run_id, session_id, request_id: by default the first is unique, and the others are the same as it.
        store: saves the run as it goes, so that `Store.load` or `flowc resume` can continue it.
        conversation_id: the conversation in `store` that the run belongs to. If its previous run waits on the user,
            `message` answers that run instead.
        """
        calls = self._start(input, options)
        if options:
            refuse_async(calls, "run_async")
        return Outcome(calls, drive(calls))

    async def run_async(self, input: Mapping[str, object] | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """As `run`, on the asyncio loop, where the calls of branches overlap.

        An `async` function runs as a task, and is cancelled when its node is. Any other runs in the loop's executor.
        """
        from ._concurrent import drive  # asyncio is slow to import

        calls = self._start(input, options)
        return Outcome(calls, await drive(calls))

    def run_many(self, rows: Rows, **options: Unpack[BatchOptions]) -> list[Outcome]:
        """Runs the flow once for each row, many at a time, and returns the outcomes in the order of the rows.

        A row that fails has a failed outcome. A row that waits is saved in `store`, or else in the command's default
        store. Functions may be plain or `async`. Their calls overlap, so the plain ones must be thread-safe.

        Raises BatchStopped if the budget is used up, or if row after row fails for a cause such as a bad key. That and any
        other exception that ends a batch, such as KeyboardInterrupt, has the finished rows in its attribute `outcomes`.

        rows: an iterable of inputs, which is read to its end first, or the path of a .csv, .tsv, .json or .jsonl file.
        concurrency: the number of rows under way, by default 64.
        rate: a limit on the calls of models over all rows, such as "500/min".
        budget_tokens: starts no more rows once the batch has used this many tokens.
        keep_going: runs every row, even if all fail in the same way.
        store: saves every row, so that the same call goes on where it stopped.
        retry_failed: runs the rows that `store` has as failed again.
        allow_changes: goes on with the batch in `store` although the rows, the flows or the options have changed.

        The other options are those of `run`, without the ids and the conversation, and apply to every row.
        """
        from ._batch import prepare  # asyncio is slow to import

        return prepare(self._native, rows, options).run()

    async def run_many_async(self, rows: Rows, **options: Unpack[BatchOptions]) -> list[Outcome]:
        """As `run_many`, with `async` functions and `on_event` on the running asyncio loop."""
        from ._batch import prepare

        return await prepare(self._native, rows, options).run_async()

    def _start(self, input: Mapping[str, object] | None, options: RunOptions) -> Calls:
        name_tools(options)
        store, conversation_id = options.pop("store", None), options.pop("conversation_id", None)
        if store is None:
            if conversation_id is not None:
                raise TypeError("conversation_id= needs store=; without a store, pass the previous outcome's conversation=")
            return Calls(self._native, self._native.start(input, options), options)
        if not isinstance(store, Store):
            raise TypeError(f"store must be a flowc.Store, not {type(store).__name__}")
        if conversation_id is not None:
            if not isinstance(conversation_id, str):
                raise TypeError(f"conversation_id must be a str, not {type(conversation_id).__name__}")
            if not conversation_id:
                raise ValueError("conversation_id cannot be empty")
            for name in "conversation", "session_id":
                if options.get(name) is not None:
                    raise TypeError(f"{name}= cannot be given with conversation_id=, which sets it")
        return Calls(store.path, self._native.start_stored(input, options, store.path, conversation_id), options)

    def restore(self, snapshot: bytes | bytearray | memoryview, **options: Unpack[HostOptions]) -> Outcome:
        """The waiting outcome that `Outcome.snapshot` saved, ready to resume.

        The run keeps its mocks, `network=False` and the VM's own limits, unless you pass others. Pass its functions again:
        a run that began with `model=` is not sent to the providers instead. `live=True` lifts the mocks, the model and
        `network=False`.

        Raises LoadError if the bytes are damaged, or from another program.
        """
        name_tools(options)
        task = self._native.restore(bytes(memoryview(snapshot)), options)
        return Outcome(Calls(self._native, task, options), task.waiting_report())

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return load, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<flowc.Program {', '.join(self.entries)}>"
