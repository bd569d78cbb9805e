"""What is said of an alert, beside the findings."""

from collections.abc import Sequence
from datetime import tzinfo

from bot.question import Alert
from config.slack import Triage
from tools.base import Context, Spec
from tools.phrases import count, series


def heading(alert: Alert, affected: Sequence[str], tools: Sequence[Spec], zone: tzinfo) -> str:
    """The alert's word is marked as such: only the findings are evidence."""
    lines = [f"Affected, according to the alert: {series(affected, 8) or alert.title}."]
    if not any(intent.last_resort for spec in tools for intent in spec.intents):
        lines.append("No runbooks are available here.")
    if seen := alert.precedent:
        when = Context(0, zone).clock(seen.at)
        where = "" if seen.link else f" (opslens audit show {seen.trace_id})"
        lines.append(f"This channel has seen it before: I last looked into it at {when}{where}.")
    else:
        lines.append("I have no earlier finding for it in this channel.")
    return " ".join(lines)


def skipped(verdict: str, limits: Triage) -> str:
    if verdict == "cooldown":
        why = f"the same alert was taken up less than {limits.cooldown_minutes:g} minutes earlier"
        return f"Skipped: {why} (slack.triage.cooldown_minutes)."
    why = f"this channel has had {count(limits.per_hour, 'alert')} taken up within an hour"
    return f"Skipped: {why} (slack.triage.per_hour)."
