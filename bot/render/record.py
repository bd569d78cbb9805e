"""The record as JSON. Programs depend on it: keys may be added, never changed or removed."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from bot.trace import Step, Trace
from tools.phrases import count

DIGEST = 16
HEARSAY = "The recovered calls come from a journal that could not be authenticated."

_OBSERVED = {"status", "source", "finding", "excerpt", "gaps"}
_STEP = {
    "id": True,
    "call": {"tool", "args", "decision"},
    "observed_at": True,
    "observation": {
        **dict.fromkeys(_OBSERVED, True),
        "facts": {"__all__": {"subject", "name", "value", "unit"}},
    },
}
# Fixed for good: posts in Slack carry digests of exactly these, whatever a Trace gains later.
_DIGESTED: dict[str, Any] = {
    **dict.fromkeys(("reasoner", "outcome", "answer", "not_checked", "notes", "model"), True),
    "question": {"id", "text", "thread", "user", "asked_at", "context"},
    "steps": {"__all__": _STEP},
    "rejected": {"__all__": {"text", "reason"}},
    "usage": {"calls", "model_requests", "tokens"},
}


def record(trace: Trace) -> dict[str, Any]:
    return {
        "id": trace.id,
        "question": trace.question.text,
        "outcome": trace.outcome,
        "reasoner": trace.reasoner,
        "answer": trace.answer,
        "not_checked": trace.not_checked,
        "steps": [step_record(step) for step in trace.steps],
        "usage": trace.usage.model_dump(),
        "notes": trace.notes,
        "asked_at": _instant(trace.question.asked_at),
        "thread": trace.question.thread,
        "user": trace.question.user,
        "digest": digest(trace),
    }


def footer(trace: Trace) -> str:
    usage = trace.usage
    spent = [count(usage.calls, "call"), count(usage.tokens, "token"), f"{usage.seconds:.2f} s"]
    names = [f"digest {digest(trace)}", f"trace {trace.id}"]
    return " · ".join([trace.outcome, trace.reasoner, *spent, *names])


def digest(trace: Trace) -> str:
    """Of what was asked, read and answered. A post carries it, and so anchors the log."""
    content = json.loads(trace.model_dump_json(include=_DIGESTED))
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST]


def step_record(step: Step) -> dict[str, Any]:
    return {
        "id": step.id,
        "decision": step.call.decision,
        "action": {"tool": step.call.tool, "args": step.call.args},
        "source": step.observation.source,
        "observed_at": _instant(step.observed_at),
        "status": step.observation.status,
        "result": step.observation.finding,
        "excerpt": step.observation.excerpt,
        "calls_left": step.calls_left,
    }


def _instant(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
