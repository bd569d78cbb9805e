"""Talk of what no tool saw: the usual suspects, and an all-clear for what was not checked."""

import re
from collections.abc import Iterator

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case
from bot.agent.grounding.clauses import Clause, stems_of
from bot.agent.grounding.words import COUNTED

_BLIND = re.compile(
    r"(?:Could not check|Cannot check|Not read:|did not look at) ([^:.]*)"
    r"|([\w ]+) (?:is |are )?unknown"
)


def check(clause: Clause, case: Case) -> Iterator[str]:
    end = len(clause.words) - 1
    if lexicon.I_READ.search(clause.text):
        for _, match in clause.finds(lexicon.TOPICS):
            if (
                stems_of(match[0])
                - case.stems
                - stems_of(" ".join(str(s.step.call) for s in case.sources))
            ):
                yield f"no tool read the {match[0]}"
    is_guarded = clause.sentence_says(lexicon.GAP, so_far=True) or lexicon.GAP.search(clause.text)
    if is_guarded or clause.is_supposed(end) or clause.sentence_says(lexicon.ADVICE, so_far=True):
        return
    if lexicon.ALL_CLEAR.search(clause.text) and not clause.sentence_says(lexicon.GAP):
        suspects = stems_of(" ".join(match[0] for _, match in clause.finds(lexicon.SUSPECTS)))
        if _is_blind_to(clause, case) or suspects - case.stems:
            yield f'"{clause.raw}" was not checked'
    elif not clause.sentence_says(lexicon.LIKELY):
        known = case.stems | stems_of(case.asked)
        for place, match in clause.finds(lexicon.SUSPECTS):
            is_told = match[0] in case.text or (stems_of(match[0]) and stems_of(match[0]) <= known)
            if not is_told and not clause.is_denied(place):
                yield f'no tool reported "{match[0]}", so leave it out or call it likely'


def _is_blind_to(clause: Clause, case: Case) -> bool:
    """Whether it speaks of what a result says that it could not see."""
    findings = "\n".join(source.seen.finding for source in case.now)
    seen = stems_of(_BLIND.sub("", re.sub(r"(?:Could not|Cannot) check.*", "", findings)))
    spots = (stems_of(" ".join(groups)) for groups in _BLIND.findall(findings))
    shared = [clause.stems & spot - COUNTED for spot in spots]
    return any(stems - seen or (len(stems) > 1 and not clause.named) for stems in shared)
