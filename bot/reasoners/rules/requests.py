"""Telling a request for a change from a question about one."""

import re

from bot.reasoners.rules import english
from bot.reasoners.rules.text import respell
from tools.cues import any_of

_VERBS = [verb for verb in english.CHANGE_VERBS if verb.isalpha()]
_POLITE = rf"(?:{any_of(english.POLITE)}[\s,]+)"
_NO_NOUN = rf"(?![\w'-])(?!\s+{any_of(english.NOT_AN_OBJECT)}(?![\w'-]))"


def _inflected(ending: str) -> str:
    stems = "|".join(
        re.sub(r"y$", "[yi]", verb.removesuffix("e")) + f"{verb[-1]}?" for verb in _VERBS
    )
    return rf"(?:{stems}){ending}\b"


_DONE, _DOING = _inflected("ed"), _inflected("ing")
_REMEDY = r"(?:restart|reboot|bounce|kick|flush|rollback|clean ?up|purge|retry|redeploy)\b"
_ABOUT_DOING = re.compile(
    r"\b(?:run ?book|play ?book|procedure|policy|docs|steps|sop)s?\W*$", re.IGNORECASE
)
_REQUEST = re.compile(
    "|".join(
        (
            rf"^\W*{_POLITE}*(?:systemctl\s+)?{any_of(english.CHANGE_VERBS)}{_NO_NOUN}\s*[^\s?]",
            rf"^\W*{_POLITE}+(?:{any_of(english.CHANGE_VERBS)}\W*$|"
            r"take\b.*\b(?:out of|offline)|take care\b|sort (?:it|that|this) out|"
            r"deal with|handle (?:it|that|this))",
            rf"\b(?:mind|chance of|try|how about)\s+(?:{_DOING}|freeing|getting rid|taking)",
            r"\b(?:can|could|would|will) (?:you|u|someone) (?:please |pls |just "
            rf")*{any_of(_VERBS)}{_NO_NOUN}",
            r"\b(?:can|could|please|pls) (?:you |we |i )?(?:get|"
            rf"have)\b.{{1,60}}\b(?:{_DONE}|back up\b)",
            r"^(?!\W*(?:is|are|does|do|why|when|what|which|how|should|"
            r"will)\b).*\b(?:needs?|could (?:really )?use|"
            rf"could do with|want|i'd like)\s+(?:(?:an? |a good ){_REMEDY}|to be "
            rf"{_DONE}|{_DOING}\W*$|"
            rf"(?:\S+ ){{1,4}}(?:{_DONE}|gone\b))",
            rf"\bgive\b.{{1,60}}\b(?:an? (?:\w+ )?{_REMEDY}|more (?:memory|ram|disk|space|cpu))",
            r"\b(?:would|it'd|that'd) (?:be (?:great|nice|good|lovely)|help) "
            r"(?:if|to)\b(?!.*\b(?:know|see|check|tell|look))",
            r"\b(?:can|could) (?:we|i) (?:get|have) (?:another|more|an extra|a bigger|\d+ more)\b",
            rf"\bif (?:you|u|someone) (?:could |can |would |just )*(?:{_DONE}|"
            rf"{any_of(_VERBS)}{_NO_NOUN})",
            r"^(?!\W*(?:what|which)\b).*\b(?:files?|logs?|jobs?|dumps?|those|"
            r"these)\b.{0,40}\bcan go\b",
            r"^\W*get\b(?! me\b| the (?:status|logs?)\b).{1,60}\bback (?:up|online)\b",
            r"\bmake\b.{1,60}\b(?:go away|stop|happen|bigger|larger|smaller)\b",
        )
    ),
    re.IGNORECASE,
)


def asks_for_change(clause: str) -> bool:
    """True of "can you restart api", not of "did api restart" or "restart count of api"."""

    if _ABOUT_DOING.search(clause):
        return False

    def mend(match: re.Match[str]) -> str:
        word = match[0].lower()
        inflected = re.search(r"(?:s|ed|ing|er)$", word)
        return word if inflected else respell(word, [v for v in _VERBS if len(v) > 5]) or word

    return _REQUEST.search(re.sub(r"(?<![\w/-])[a-zA-Z]{5,12}\b", mend, clause[:500])) is not None
