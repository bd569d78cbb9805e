"""The answer check: whether what a reasoner wants to say rests on what the tools returned."""

import re
from collections.abc import Iterator, Sequence

from bot.trace import Answer, Step, Trace

ANSWER_LIMIT = 2_500

_FIGURE = re.compile(r"\d{1,2}:\d\d|\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?")
_SCALES = (1, 60, 3600, 86400, *(base**power for base in (1000, 1024) for power in range(1, 5)))
_BLAMES = re.compile(
    r"\b(because|caused|due to|the (cause|reason) is|that is why)\b", re.IGNORECASE
)
_ADMITS = re.compile(r"(could ?n.?t|can ?n?.?t|unable to)\b.{0,20}(check|read|confirm|tell|say)")


def objection(answer: Answer, trace: Trace, history: Sequence[Trace]) -> str | None:
    """Why the answer may not be posted, in words for the reasoner; None if it may."""
    if not answer.text:
        return "the answer is empty"
    if len(answer.text) > ANSWER_LIMIT:
        return f"the answer is longer than {ANSWER_LIMIT} characters"
    steps = [*trace.steps, *(step for earlier in history for step in earlier.steps)]
    if missing := set(answer.evidence) - {step.id for step in steps}:
        return f"there is no step {min(missing)[:20]}"
    if figure := unsupported_figure(answer.text, trace.question.text, steps):
        return f"no tool returned {figure}"
    if any(step.observation.failed for step in trace.steps):
        for sentence in re.split(r"(?<=[.!?])\s", answer.text):
            if _BLAMES.search(sentence) and not _ADMITS.search(sentence.lower()):
                return "a check failed, so give what was found and name no cause"
    return None


def unsupported_figure(text: str, question: str, steps: Sequence[Step]) -> str | None:
    """The first figure in `text` that nothing observed or asked rounds or converts to."""
    known = {f for source in (question, *_said(steps)) for f in _FIGURE.findall(source)}
    numbers = [float(figure.replace(",", "")) for figure in known if ":" not in figure]
    for figure in _FIGURE.findall(text):
        if figure in known or f"0{figure}" in known:
            continue
        if ":" in figure:
            return str(figure)
        value, slack = float(figure.replace(",", "")), 0.5 * 10 ** -len(figure.partition(".")[2])
        if not any(abs(number / scale - value) <= slack for number in numbers for scale in _SCALES):
            return str(figure)
    return None


def _said(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        observation = step.observation
        yield from (
            step.id,
            observation.finding,
            observation.excerpt,
            observation.source,
            *observation.gaps,
        )
        yield f"{step.observed_at:%Y-%m-%d %H:%M}"
        yield from (f"{fact.subject} {fact.value}" for fact in observation.facts)


def quotes_history(answer: Answer, trace: Trace, history: Sequence[Trace]) -> bool:
    """Whether an answer for which nothing was read gives a figure read earlier in the thread."""
    earlier = " ".join(s.observation.finding for past in history for s in past.steps)
    asked = " ".join(past.question.text for past in (*history, trace))
    new = set(_FIGURE.findall(answer.text)) - set(_FIGURE.findall(asked))
    return bool(new & set(_FIGURE.findall(earlier)))
