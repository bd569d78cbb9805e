"""The record for a terminal. Built from Text objects, so nothing in it is read as markup."""

from collections.abc import Sequence
from datetime import tzinfo

from rich.text import Text

from bot.agent.redaction import printable
from bot.render.record import footer
from bot.trace import Step, Trace
from tools.phrases import clip

_COLOURS = {"ok": "green", "answered": "green", "not_found": "yellow", "partial": "yellow"}


def full(trace: Trace, zone: tzinfo) -> Text:
    text = Text()
    text.append(trace.answer + "\n", "bold")
    text += steps(trace.steps, zone)
    if trace.not_checked:
        text.append("\nNot checked\n", "yellow")
        text.append("".join(f"  - {gap}\n" for gap in trace.not_checked))
    if trace.notes:
        text.append("\n" + "".join(f"{note}\n" for note in trace.notes), "yellow")
    return text.append("\n" + footer(trace), "dim")


def steps(made: Sequence[Step], zone: tzinfo) -> Text:
    text = Text()
    for step in made:
        seen = step.observation
        when = f"{step.observed_at.astimezone(zone):%H:%M:%S %Z}"
        text.append(f"\n{step.id:<4}", "cyan").append("Decision  ", "dim")
        text.append(f"{step.call.decision}\n")
        text.append("    Action    ", "dim").append(f"{step.call}\n")
        text.append("    Source    ", "dim").append(f"{seen.source}, {when}\n")
        text.append("    Result    ", "dim").append(seen.status, _COLOURS.get(seen.status, "red"))
        text.append(f": {seen.finding}\n")
        text.append("".join(f"{'':14}{row}\n" for row in seen.excerpt.splitlines()), "dim")
    return text


def line(trace: Trace, zone: tzinfo) -> Text:
    return Text.assemble(
        (printable(trace.id), "cyan"),
        f"  {trace.question.asked_at.astimezone(zone):%Y-%m-%d %H:%M}  ",
        (f"{trace.outcome:<8}", _COLOURS.get(trace.outcome, "red")),
        "  " + clip(" ".join(printable(trace.question.text).split()), 80),
    )
