"""Talk of what no tool saw: the usual suspects, and an all-clear for what was not checked."""

import re
from collections.abc import Iterator

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case
from bot.agent.grounding.clauses import Clause, stems_of
from bot.agent.grounding.measures import measures_in
from bot.agent.grounding.words import COUNTED

_ENDING = re.compile(r"(?<=.{5})(?:ion|ment|ing|ed|s|y)$")
_BLIND = re.compile(
    r"(?:Could not check|Cannot check|Not read:|did not look at) ([^:.]*)"
    r"|([\w ]+) (?:is |are )?unknown"
)


def check(clause: Clause, case: Case) -> Iterator[str]:
    if lexicon.I_READ.search(clause.text):
        read = f"{case.text} {' '.join(str(source.step.call) for source in case.sources)}"
        for _, match in clause.finds(lexicon.TOPICS):
            if match[0].removesuffix("s") not in read and not _is_a_lookup(match[0], case):
                yield f"no tool read the {match[0]}"
    if _denies_a_reading(clause, case):
        yield f'"{clause.raw}" was read, so give it'
    end = len(clause.words) - 1
    is_guarded = clause.sentence_says(lexicon.GAP, so_far=True)
    if is_guarded or clause.is_supposed(end) or clause.sentence_says(lexicon.ADVICE, so_far=True):
        return
    if lexicon.ALL_CLEAR.search(clause.text) and not clause.sentence_says(lexicon.GAP):
        suspects = stems_of(" ".join(match[0] for _, match in clause.finds(lexicon.SUSPECTS)))
        if _is_blind_to(clause, case) or (suspects - case.stems and "no" not in clause.words):
            yield f'"{clause.raw}" was not checked'
    elif not clause.sentence_says(lexicon.LIKELY):
        known = case.stems | stems_of(case.asked)
        for place, match in clause.finds(lexicon.SUSPECTS):
            root, stems = _ENDING.sub("", match[0]), stems_of(match[0])
            is_known = root in case.text or (stems and stems <= known)
            if not (is_known or clause.is_denied(place)):
                yield f'no tool reported "{match[0]}", so leave it out or call it likely'


def _denies_a_reading(clause: Clause, case: Case) -> bool:
    """ "Its CPU and storage are unknown", when a tool gave the CPU."""
    if not re.search(r"\b(?:is|are) unknown$", clause.text):
        return False
    index = clause.sentence.index(clause)
    is_a_pair = index and re.match(r"and .* are unknown", clause.text)
    said = " ".join(part.text for part in clause.sentence[index - bool(is_a_pair) : index + 1])
    unknown = measures_in(said) & {("resource", "cpu"), ("resource", "memory")}
    read = case.about((item for s in case.now for item in s.items), clause.named, clause)
    return "process" not in said and any(item.amount and item.measures & unknown for item in read)


def _is_a_lookup(topic: str, case: Case) -> bool:
    return topic.startswith("database") and any(s.tool in {"lookup", "cloud"} for s in case.sources)


def _is_blind_to(clause: Clause, case: Case) -> bool:
    """Whether it speaks of what a result says that it could not see."""
    findings = "\n".join(source.seen.finding for source in case.now)
    seen = stems_of(_BLIND.sub("", re.sub(r"(?:Could not|Cannot) check.*", "", findings)))
    spots = [stems_of(" ".join(groups)) for groups in _BLIND.findall(findings)]
    spots += (stems_of(gap.partition(":")[0]) for source in case.now for gap in source.seen.gaps)
    shared = [clause.stems & spot - COUNTED for spot in spots]
    topics = (match[0] for _, match in clause.finds(lexicon.TOPICS))
    failed = [gap.partition(":")[0] for s in case.now if s.seen.failed for gap in s.seen.gaps]
    if any(gap.startswith(topic) for topic in topics for gap in failed):
        return True
    return any(stems - seen or (len(stems) > 1 and not clause.named) for stems in shared)
