"""A run's tools and model: which function a request goes to, and how its result becomes an answer."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._errors import ToolError
from ._results import simplify
from ._tools import matching
from ._types import HostOptions

if TYPE_CHECKING:
    from ._signature import Signature

# Exceptions hold their frames, so only the latest few are kept as possible causes of a failure.
MAX_KEPT_EXCEPTIONS = 16
TOO_MANY_REQUESTS = 429
MAX_RETRY_AFTER_DIGITS = 9


class MissingTool(ToolError):
    """The run needs a tool that it was not given."""


class Calls:
    __slots__ = ("model", "on_event", "options", "raised", "signatures", "source", "task", "tools")

    def __init__(self, source: _native.Program | Path, task: _native.Task, options: HostOptions) -> None:
        # The path of the run's store, or else its program.
        self.source = source
        self.task = task
        self.options = options
        self.raised: tuple[tuple[str, Exception], ...] = ()
        # `name_tools` has made this a mapping.
        self.tools = cast("Mapping[str, Any] | None", options.get("tools"))
        self.signatures: dict[str, Signature] = {}
        self.model = options.get("model")
        self.on_event = options.get("on_event")
        if options:
            # The file may be read again at a resume, when the current folder has changed.
            if isinstance(mcp := options.get("mcp"), str | os.PathLike):
                options["mcp"] = Path(mcp).absolute()
            for name, function in self.functions():
                if not callable(function):
                    raise TypeError(f"{name} must be a function, not {type(function).__name__}")

    def resumed(self, report: _native.Report, answer: tuple[str | None, object, object] | None, live: bool) -> "Calls":
        """Returns the waiting run to go on with. `answer` is the question's name, if it has one, the reply, and its attachments.

        With `live`, the run keeps its functions, but has no mocks and may use the network.
        """
        if isinstance(self.source, Path):
            # The store has the run's mocks with its position in them. Giving them again would start them afresh.
            options = self.options_without({"mocks", "live"} if report.was_driven() else set(), live)
            return Calls(self.source, _native.resume_run(self.source, report, answer, options), options)
        calls = self
        if live:
            options = self.options_without(set(), live)
            calls = Calls(self.source, self.source.restore(self.task.snapshot(), options), options)
        if answer is not None:
            calls.task.answer(*answer)
        return calls

    def options_without(self, dropped: set[str], live: bool) -> HostOptions:
        kept = HostOptions.__optional_keys__ - dropped - ({"mocks", "network"} if live else set())
        options = {name: option for name, option in self.options.items() if name in kept}
        return cast("HostOptions", options | {"live": True} if live else options)

    def cancel(self, cause: BaseException) -> None:
        """Stops the run because of an exception. If the run is stored, the exception gets a note on how to continue it."""
        if (run_id := self.task.cancel()) is not None:
            cause.add_note(f"The run is saved in {self.source}, and store.load({run_id!r}, ...).resume() continues it.")

    def functions(self) -> Iterator[tuple[str, object]]:
        for name, tool in (self.tools or {}).items():
            yield f"the tool {name!r}", tool
        for name, function in ("model", self.model), ("on_event", self.on_event):
            if function is not None:
                yield name, function

    def bind(self, kind: str, data: Any) -> Callable[[], Any]:
        """Returns the function call that a request asks for."""
        if kind == "model" and self.model is not None:
            return partial(self.model, data)
        tools, (name, args, is_from_model) = self.tools or {}, data
        if name not in tools:
            raise MissingTool(f"nothing serves the tool `{name}`; {self.tool_list()}", permanent=True)
        if is_from_model:
            return self.signature(name).bind(args)
        if not isinstance(args, dict):
            raise ToolError(f"the `args` of `{name}` must be an object, to become keywords", permanent=True)
        return partial(tools[name], **args)

    def tool_list(self) -> str:
        return f"tools= has: {', '.join(map(str, self.tools or ())) or 'none'}"

    def signature(self, name: str) -> "Signature":
        if name not in self.signatures:
            from ._signature import Signature  # slow to import

            self.signatures[name] = Signature(name, (self.tools or {})[name])
        return self.signatures[name]

    def describe(self, request: str, pattern: str) -> None:
        """Replies with the definitions of the functions that an agent's `{tool: PATTERN}` stands for."""
        definitions = []
        for name in matching(self.tools or (), pattern):
            try:
                definitions.append(self.signature(name).definition())
            except Exception as error:  # noqa: BLE001 (an annotation may raise anything)
                return self.fail(request, error if name == pattern else ToolError(f"for `{name}`, {error}"))
        if not definitions and not pattern.endswith("/*"):
            return self.fail(request, MissingTool(self.tool_list()))
        try:
            self.succeed("tool", request, definitions)
        except ToolError as error:
            self.fail(request, error)

    def succeed(self, kind: str, request: str, returned: object) -> None:
        try:
            if kind == "tool" or isinstance(returned, str):
                self.task.reply_with_result(request, returned, simplify)
            else:
                self.task.reply(request, returned)
        except (TypeError, ValueError) as error:
            raise ToolError(f"what the {kind} returned cannot be used: {error}", permanent=True) from error

    def fail(self, request: str, error: Exception, kind: str = "tool") -> None:
        text = str(error).encode(errors="backslashreplace").decode()
        message = text if isinstance(error, ToolError) else f"{type(error).__name__}: {text}".removesuffix(": ")
        # The providers' own SDKs raise such errors, and a batch waits for them instead of failing the row.
        is_refusal = kind == "model" and getattr(error, "status_code", None) == TOO_MANY_REQUESTS
        if not isinstance(error, ToolError) and not is_refusal:
            import logging  # slow to import

            # A handler in the flow would otherwise hide a bug.
            logging.getLogger("flowc").warning("a tool or model raised an exception", exc_info=error)
        self.raised = (*self.raised[1 - MAX_KEPT_EXCEPTIONS :], (message, error))
        flags = {"permanent": isinstance(error, ToolError) and error.permanent, "missingSetup": isinstance(error, MissingTool)}
        answer = {"error": message} | (refusal_fields(error) if is_refusal else {})
        self.task.reply(request, answer | {name: True for name, is_set in flags.items() if is_set})

    def cause_of(self, message: str) -> Exception | None:
        return dict(self.raised).get(message)


def refusal_fields(error: Exception) -> dict[str, object]:
    """The fields of the answer for an exception that reports the status 429."""
    if getattr(error, "code", None) == "insufficient_quota":
        return {"details": {"status": TOO_MANY_REQUESTS, "reason": "quota"}, "permanent": True}
    fields: dict[str, object] = {"details": {"status": TOO_MANY_REQUESTS}}
    headers = getattr(getattr(error, "response", None), "headers", None)
    seconds = str(headers.get("retry-after")) if isinstance(headers, Mapping) else ""
    if seconds.isdecimal() and len(seconds) <= MAX_RETRY_AFTER_DIGITS:
        fields["retryAfterMs"] = int(seconds) * 1000
    return fields


def is_direct_call(kind: str, data: Any) -> bool:
    """Whether a message is a call that a model has made of a function, and not that of a `tool` node."""
    return kind == "tool" and bool(data[2])


def is_stream(kind: str, returned: object) -> bool:
    return kind == "model" and isinstance(returned, Iterator | AsyncIterator)


class Stream:
    """Gathers a model's answer from its pieces."""

    def __init__(self, task: _native.Task, request: str) -> None:
        self.send = partial(task.stream, request)
        self.texts: list[str] = []
        self.rest: dict[str, object] = {}

    def add(self, piece: object) -> None:
        if isinstance(piece, str):
            self.send(piece)
            self.texts.append(piece)
        elif isinstance(piece, dict):
            self.rest.update(piece)
        elif piece is not None:
            raise ToolError(f"a model streams str or dict, not {type(piece).__name__}", permanent=True)

    def answer(self) -> dict[str, object]:
        return self.rest if "error" in self.rest else {"result": "".join(self.texts), **self.rest}
