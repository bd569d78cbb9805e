"""The record for a terminal. Built from Text objects, so nothing in it is read as markup."""

from collections.abc import Sequence
from datetime import tzinfo

from rich.text import Text

from bot.agent.redaction import printable
from bot.render import spans
from bot.trace import Step, Trace
from tools.phrases import clip


def full(trace: Trace, zone: tzinfo) -> Text:
    return Text.assemble(*spans.full(trace, zone))


def steps(made: Sequence[Step], zone: tzinfo) -> Text:
    return Text.assemble(*spans.steps(made, zone))


def line(trace: Trace, zone: tzinfo) -> Text:
    return Text.assemble(
        (printable(trace.id), "cyan"),
        f"  {trace.question.asked_at.astimezone(zone):%Y-%m-%d %H:%M}  ",
        (f"{trace.outcome:<8}", spans.COLOURS.get(trace.outcome, "red")),
        "  " + clip(" ".join(printable(trace.question.text).split()), 80),
    )
