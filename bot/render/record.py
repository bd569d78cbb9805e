"""The record as JSON. Programs depend on it: keys may be added, never changed or removed."""

from datetime import UTC, datetime
from typing import Any

from bot.trace import Step, Trace
from tools.phrases import count


def record(trace: Trace) -> dict[str, Any]:
    return {
        "id": trace.id,
        "question": trace.question.text,
        "outcome": trace.outcome,
        "reasoner": trace.reasoner,
        "answer": trace.answer,
        "not_checked": trace.not_checked,
        "steps": [_step(step) for step in trace.steps],
        "usage": trace.usage.model_dump(),
        "notes": trace.notes,
        "asked_at": _instant(trace.question.asked_at),
        "thread": trace.question.thread,
        "user": trace.question.user,
    }


def footer(trace: Trace) -> str:
    usage = trace.usage
    spent = [count(usage.calls, "call"), count(usage.tokens, "token"), f"{usage.seconds:.2f} s"]
    return " · ".join([trace.outcome, trace.reasoner, *spent, f"trace {trace.id}"])


def _step(step: Step) -> dict[str, Any]:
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
