"""What a trace leaves unchecked. Worked out from its steps, whatever the reasoner says."""

from collections.abc import Sequence

from bot.agent.gate import Gate
from bot.reasoners.rules.compose import bears_on, open_leads
from bot.trace import Call, Step, Trace


def not_checked(trace: Trace, unmade: Sequence[Call], limit: str | None, gate: Gate) -> list[str]:
    """`unmade` are calls that were wanted when `limit` ended the work."""
    gaps: list[str] = []
    for index, step in enumerate(trace.steps):
        if step.observation.status != "refused":
            gaps += step.observation.gaps
            gaps += [b.about for b in step.observation.beyond if bears_on(trace, b.cues)]
        elif gate.forbids(step.call):
            gaps.append(f"{step.call}: that tool is not permitted here")
        elif not _made_good(step, trace.steps[:index], trace.steps[index + 1 :]):
            gaps.append(f"{step.call}: the call was not valid")
    why = f"stopped at {limit}" if limit else "not looked into"
    leads = open_leads(trace)
    gaps += [f"{lead.about}: {why}" for lead in leads]
    gaps += [f"{call}: {why}" for call in unmade if not any(map(call.covers, leads))]
    return list(dict.fromkeys(gaps))


def _made_good(refused: Step, before: Sequence[Step], after: Sequence[Step]) -> bool:
    """A repeat costs no knowledge, and nor does a slip that a later call put right."""
    repeat = any(s.observation.status != "refused" and s.call.covers(refused.call) for s in before)
    return repeat or any(step.observation.status != "refused" for step in after)
