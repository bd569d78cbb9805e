"""The record as one Slack message.

Everything goes in `rich_text` elements, which Slack shows literally: no text from a user, a tool
or a model can become a mention, a link or formatting.
"""

import json
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from bot.render.record import footer
from bot.trace import Step, Trace
from tools.phrases import clip, count

Json = dict[str, Any]

MESSAGE_CHARACTERS = 11_000  # Slack gives up near 13,000, and counts more than the text
ANSWER = 2_900
STEPS = 20
GAPS = 8
WITH_EXCERPTS = 250


@dataclass(frozen=True)
class Message:
    text: str
    """For notifications, and for when the blocks are refused."""
    blocks: list[Json]


def message(trace: Trace, zone: tzinfo) -> Message:
    """As much of the record as fits: first lines get shorter, then fewer steps are shown."""
    for width, steps in ((600, STEPS), (250, STEPS), (120, STEPS), (120, 8), (60, 3), (30, 0)):
        blocks = _blocks(trace, zone, width, steps)
        if len(json.dumps(blocks, ensure_ascii=False)) <= MESSAGE_CHARACTERS:
            break
    gaps = f"\nNot checked: {'; '.join(trace.not_checked)}" if trace.not_checked else ""
    text = f"{_escape(trace.answer, ANSWER)}{_escape(gaps, 700)}\n{footer(trace)}"
    return Message(text, blocks)


def _blocks(trace: Trace, zone: tzinfo, width: int, steps: int) -> list[Json]:
    blocks = [_paragraph(_text(clip(trace.answer, ANSWER)))]
    if trace.steps:
        blocks.append({"type": "divider"})
    blocks += [_step(step, zone, width) for step in trace.steps[:steps]]
    if len(trace.steps) > steps:
        more = count(len(trace.steps) - steps, "more step")
        blocks.append(_paragraph(_text(f"{more}: opslens audit show {trace.id}", italic=True)))
    if trace.not_checked:
        gaps = [clip(gap, min(width, 300)) for gap in trace.not_checked[:GAPS]]
        if len(trace.not_checked) > GAPS:
            gaps.append(f"and {len(trace.not_checked) - GAPS} more")
        lines = "".join(f"\n• {gap}" for gap in gaps)
        blocks.append(_paragraph(_text("Not checked", bold=True), _text(lines)))
    blocks += [_paragraph(_text(clip(note, 400), italic=True)) for note in trace.notes]
    blocks.append({"type": "context", "elements": [{"type": "plain_text", "text": footer(trace)}]})
    return blocks


def _step(step: Step, zone: tzinfo, width: int) -> Json:
    seen = step.observation
    status = "" if seen.status == "ok" else f" ({seen.status.replace('_', ' ')})"
    when = f"{step.observed_at.astimezone(zone):%H:%M %Z}"
    block = _paragraph(
        _text(f"{step.id} Decision: ", bold=True),
        _text(f"{clip(step.call.decision, width)}\nAction: "),
        _text(clip(str(step.call), width), code=True),
        _text(f" · Source: {clip(seen.source, width)}, {when}\n"),
        _text(f"Result{status}: {clip(seen.finding, 2 * width)}"),
    )
    if seen.excerpt and width >= WITH_EXCERPTS:
        lines = [_text(clip(seen.excerpt, 2 * width + 300))]
        block["elements"].append({"type": "rich_text_preformatted", "elements": lines})
    return block


def _paragraph(*elements: Json) -> Json:
    section = {"type": "rich_text_section", "elements": list(elements)}
    return {"type": "rich_text", "elements": [section]}


def _text(text: str, **style: bool) -> Json:
    return {"type": "text", "text": text or " ", **({"style": style} if style else {})}


def _escape(text: str, limit: int) -> str:
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return clip(escaped, limit)
