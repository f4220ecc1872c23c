"""The shapes of options and of plain data. At run time, each is a dict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

if TYPE_CHECKING:
    from ._store import Store


class Finding(TypedDict):
    """As `flowc check --format json` lists it."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    help: str | None
    file: str
    line: int
    column: int
    endLine: int
    endColumn: int


class Failure(TypedDict):
    """An error that no handler of the flow caught."""

    type: str
    message: str
    flow: str | None
    node: str | None
    details: NotRequired[dict[str, Any]]


class File(TypedDict):
    """A file, such as an image or a PDF. `data` is its content in base64."""

    name: str
    mediaType: str
    data: str


Attachment = str | PathLike[str] | File
Attachments = Sequence[Attachment] | Attachment


class Question(TypedDict):
    """An `ask` that waits for its answer."""

    id: str
    node: str
    prompt: str
    to: str | None
    data: Any
    expects: list[Any]
    deadline: str | None


class RunSummary(TypedDict):
    """A stored run, as `flowc runs --format json` lists it. The times are in RFC 3339 format."""

    run: str
    status: Literal["running", "interrupted", "waiting", "done", "failed"]
    entry: str
    conversation: str | None
    started: str
    updated: str
    pending: list[Question]


class ModelUsage(TypedDict):
    """The tokens that one model used. The cached tokens are a part of the input tokens."""

    inputTokens: int
    outputTokens: int
    cachedTokens: int


class Usage(ModelUsage):
    """The tokens that a run used, in total and for each `PROVIDER/MODEL`."""

    models: dict[str, ModelUsage]


class Limits(TypedDict, total=False):
    """What a run may use. Sizes are in bytes."""

    steps: int
    depth: int
    memory: int
    branches: int
    output: int
    modelCalls: int
    tokens: int
    timeMs: int
    openRequests: int
    scriptTimeMs: int
    scriptMemory: int


class HostOptions(TypedDict, total=False):
    """What serves a run. `Program.run` describes each."""

    tools: Mapping[str, Any] | Iterable[Any] | None  # to mypy, a collection of unlike functions holds no Callable
    mcp: dict[str, Any] | str | PathLike[str] | None
    model: Callable[[Any], object] | None
    on_event: Callable[[Any], object] | None
    trace: bool | None
    network: bool | None
    live: bool | None
    mocks: dict[str, Any] | str | PathLike[str] | None
    now: datetime | None
    limits: Limits | None


class BatchOptions(HostOptions, total=False):
    """The options of `Program.run_many`: those of the host, what every row starts with, and how the batch runs."""

    entry: str | None
    vars: Mapping[str, object] | None
    message: str | None
    attachments: Attachments | None
    concurrency: int | None
    rate: str | None
    budget_tokens: int | None
    keep_going: bool | None
    store: "Store | None"
    retry_failed: bool | None
    allow_changes: bool | None


class RunOptions(HostOptions, total=False):
    """What serves a run, and what it starts with."""

    entry: str | None
    vars: Mapping[str, object] | None
    message: str | None
    attachments: Attachments | None
    conversation: dict[str, Any] | None
    run_id: str | None
    session_id: str | None
    request_id: str | None
    store: "Store | None"
    conversation_id: str | None
