"""Talk of what no tool saw: the usual suspects, and an all-clear for what was not checked."""

import re
from collections.abc import Iterator

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, stems_of
from bot.agent.grounding.language.measures import CPU, MEMORY, measures_in
from bot.agent.grounding.language.words import COUNTED

_ENDING = re.compile(r"(?<=.{5})(?:ion|ment|ing|ed|s|y)$")
_BLIND = re.compile(
    r"(?:Could not check|Cannot check|Not read:|did not look at) ([^:.]*)"
    r"|([\w ]+) (?:is |are )?unknown"
)


def check(clause: Clause, case: Case) -> Iterator[str]:
    yield from _invented_readings(clause, case)
    if _denies_a_reading(clause, case):
        yield f'"{clause.raw}" was read, so give it'
    if not _is_asserted(clause):
        return
    if clause.says(lexicon.ALL_CLEAR) and not clause.sentence_says(lexicon.GAP):
        if _is_blind_to(clause, case) or _clears_an_unseen_suspect(clause, case):
            yield f'"{clause.raw}" was not checked'
    elif not clause.sentence_says(lexicon.LIKELY):
        yield from _unseen_suspects(clause, case)


def _is_asserted(clause: Clause) -> bool:
    guards = (lexicon.GAP, lexicon.ADVICE)
    return not (clause.ends_supposed or any(clause.sentence_says(g, so_far=True) for g in guards))


def _invented_readings(clause: Clause, case: Case) -> Iterator[str]:
    """As in "I checked the logs", when no call did."""
    if not clause.says(lexicon.I_READ):
        return
    read = " ".join([case.text, *(str(source.step.call) for source in case.sources)])
    if any(source.tool in {"lookup", "cloud"} for source in case.sources):
        read += " database"
    for topic in _found(lexicon.TOPICS, clause):
        if topic.removesuffix("s") not in read:
            yield f"no tool read the {topic}"


def _denies_a_reading(clause: Clause, case: Case) -> bool:
    """As in "its CPU and storage are unknown", when a tool gave the CPU."""
    if not re.search(r"\b(?:is|are) unknown$", clause.text):
        return False
    said = clause.text
    if clause.previous and re.match(r"and .* are unknown", said):
        said = f"{clause.previous.text} {said}"
    unknown = measures_in(said) & {CPU, MEMORY}
    read = case.about(case.items_now, clause.named, clause)
    return "process" not in said and any(item.amount and item.measures & unknown for item in read)


def _is_blind_to(clause: Clause, case: Case) -> bool:
    """Whether it speaks of what a result says that it could not see."""
    gaps = [(source, gap.partition(":")[0]) for source in case.now for gap in source.seen.gaps]
    topics = tuple(_found(lexicon.TOPICS, clause))
    if any(source.seen.failed and gap.startswith(topics) for source, gap in gaps):
        return True
    findings = "\n".join(source.seen.finding for source in case.now)
    seen = stems_of(_BLIND.sub("", re.sub(r"(?:Could not|Cannot) check.*", "", findings)))
    spots = [*map(" ".join, _BLIND.findall(findings)), *(gap for _, gap in gaps)]
    shared = (clause.stems & stems_of(spot) - COUNTED for spot in spots)
    return any(stems - seen or (len(stems) > 1 and not clause.named) for stems in shared)


def _clears_an_unseen_suspect(clause: Clause, case: Case) -> bool:
    """As in "the network is fine"."""
    suspects = stems_of(" ".join(_found(lexicon.SUSPECTS, clause)))
    return bool(suspects - case.stems) and "no" not in clause.words


def _unseen_suspects(clause: Clause, case: Case) -> Iterator[str]:
    for place, match in clause.finds(lexicon.SUSPECTS):
        root, stems = _ENDING.sub("", match[0]), stems_of(match[0])
        is_known = root in case.text or (stems and stems <= case.stems | stems_of(case.asked))
        if not (is_known or clause.is_denied(place)):
            yield f'no tool reported "{match[0]}", so leave it out or call it likely'


def _found(pattern: re.Pattern[str], clause: Clause) -> list[str]:
    return [match[0] for match in pattern.finditer(clause.text)]
