"""A log's finding counts "error or warning lines". Its errors must not be called warnings."""

import re
from collections.abc import Iterator

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language.clauses import Clause, any_says

_WARNINGS = re.compile(
    r"\bwarning(?:s| lines?| messages?| entry| entries)\b|(?:#|(?:logged|just|only) a) warning\b"
)
_EITHER = re.compile(r"errors? (?:\S+ ){0,2}warning|warnings? (?:or |and )?error")
_ERROR = re.compile(r"\b(?:err|errors?|fatal|crit|critical|emerg|panic)\b")
_LINE = re.compile(r'\d times?\b[^"]*: "(.*?)"\.(?!\S)')


def check(clause: Clause, case: Case) -> Iterator[str]:
    if not _speaks_of_warnings(clause):
        return
    troubled = (item for item in case.items if item.state == "errors")
    logs = {item.source for item in case.about(troubled, clause.named, clause)}
    lines = [line for log in logs for line in _LINE.findall(log.seen.finding.lower())]
    errors = [line for line in lines if _ERROR.search(line.partition("warn")[0])]
    has_no_others = errors == lines and all(log.seen.shown == log.seen.total for log in logs)
    if errors and (has_no_others or not any_says(clause.passage, _ERROR)):
        yield "the log has errors, so do not call them warnings"


def _speaks_of_warnings(clause: Clause) -> bool:
    """In its own words, and not as one half of "errors or warnings"."""
    is_asserted = any(
        not (clause.is_denied(at) or clause.is_supposed(at) or clause.tokens[at].quoted)
        for at, _ in clause.finds(_WARNINGS)
    )
    return is_asserted and not _EITHER.search(" ".join(part.text for part in clause.sentence))
