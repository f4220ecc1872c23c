"""An agent's handoffs, approvals, summaries and fallback models, from one turn of a conversation to the next."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import flowc
import pytest

# `Desk-Other` is a second entry that nothing calls, so the project has no default entry.
DESK = flowc.compile({"desk.flow.yaml": """
flow: Desk
nodes:
  main: {type: start, label: Main, next: triage}
  triage: {type: agent, model: front, tools: [{tool: refund, approve: boss}, {handoff: Desk-Billing}]}
  billing: {type: start, label: Billing, description: Handles invoices., params: [{name: topic}], next: clerk}
  clerk:
    type: agent
    model: clerk
    prompts: [{role: system, content: "You handle {{ topic }}."}]
    history: {maxTurns: 2, summarize: {model: brief}}
  other: {type: start, label: Other, next: careful}
  careful: {type: agent, provider: anthropic, model: first, fallback: [openai/second]}
"""})

HANDOFF = {"toolCalls": [{"name": "Desk-Billing", "args": {"topic": "invoices"}}]}


class Models:
    """A model function with a list of replies for each model. After its last reply, a model says its own name."""

    def __init__(self, **replies: list[Any]) -> None:
        self.replies = replies
        self.requests: list[dict[str, Any]] = []

    def __call__(self, request: dict[str, Any]) -> Any:
        self.requests.append(request)
        replies = self.replies.get(request["model"])
        reply = replies.pop(0) if replies else request["model"]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def called(self) -> list[str]:
        return [request["model"] for request in self.requests]

    def last_sent(self, role: str) -> list[str]:
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == role]


def refund(amount: int) -> str:
    """Pays an amount back."""
    return f"paid {amount}"


Say = Callable[..., flowc.Outcome]


@pytest.fixture(params=["stored", "in memory"])
def say(request: pytest.FixtureRequest, tmp_path: Path) -> Say:
    """Sends the next message of one conversation."""
    state = None

    def stored(message: str, **options: Any) -> flowc.Outcome:
        store = flowc.Store(tmp_path / "runs.db")
        return DESK.run(message=message, store=store, conversation_id="chat", tools=[refund], **options)

    def in_memory(message: str, **options: Any) -> flowc.Outcome:
        nonlocal state
        outcome = DESK.run(message=message, conversation=state, tools=[refund], **options)
        state = outcome.conversation
        return outcome

    return stored if request.param == "stored" else in_memory


def test_the_next_message_starts_where_the_conversation_was_handed_off(say: Say) -> None:
    models = Models(front=[HANDOFF])
    with pytest.raises(ValueError, match="several entries"):
        say("zero", model=models)
    assert say("one", entry="Desk-Main", model=models).output == ["clerk"]
    assert say("two", model=models).output == ["clerk"]
    assert (models.last_sent("system"), models.last_sent("user")) == (["You handle invoices."], ["one", "two"])
    assert say("three", entry="Desk-Main", model=models).output == ["front"]
    assert models.called() == ["front", "clerk", "clerk", "front"]


def test_a_summary_is_made_once_and_kept_for_later_turns(say: Say) -> None:
    models = Models(front=[HANDOFF], brief=["They said one and two."])
    say("one", entry="Desk-Main", model=models)
    for message in ["two", "three", "four"]:
        say(message, model=models)
    assert models.called() == ["front", "clerk", "clerk", "brief", "clerk", "clerk"]
    assert [request["model"] for request in models.requests if request.get("summary")] == ["brief"]
    assert models.last_sent("user") == ["three", "four"]
    assert "They said one and two." in models.last_sent("system")[-1]


def test_an_approval_refuses_an_unclear_reply_and_takes_corrected_arguments(say: Say) -> None:
    models = Models(front=[{"toolCalls": [{"name": "refund", "args": {"amount": 500}}]}])
    waiting = say("refund", entry="Desk-Main", model=models)
    [question] = waiting.pending
    assert (question["to"], question["data"]) == ("boss", {"tool": "refund", "args": {"amount": 500}})
    with pytest.raises(ValueError, match="an approval takes yes, no"):
        waiting.resume("perhaps", to="triage")
    assert waiting.resume({"approved": True, "args": {"amount": 50}}, to="triage").output == ["front"]
    [result] = models.last_sent("tool")
    assert result.startswith("paid 50\n") and "changed its arguments" in result


def test_a_fallback_answers_when_the_model_function_raises(say: Say) -> None:
    answer = {"result": "Here.", "usage": {"inputTokens": 7, "outputTokens": 2}}
    models = Models(first=[ConnectionError("the server is down")], second=[answer])
    outcome = say("hello", entry="Desk-Other", model=models)
    assert (outcome.output, models.called()) == (["Here."], ["first", "second"])
    assert (models.requests[-1]["provider"], models.requests[-1]["fallback"]) == ("openai", True)
    assert outcome.usage["models"] == {"openai/second": {"inputTokens": 7, "outputTokens": 2, "cachedTokens": 0}}
