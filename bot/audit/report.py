"""What a verification found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.agent.redaction import printable
from bot.store.seals import logged_at
from tools.phrases import clip, count, series

Kind = Literal[
    "altered", "removed", "reordered", "inserted", "unsealed", "edited", "deleted", "unlogged"
]
Verdict = Literal["verified", "mismatch", "unchecked"]

EXIT_CODES: dict[Verdict, int] = {"verified": 0, "mismatch": 1, "unchecked": 3}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    id: str
    """Empty when nothing is left that names the trace."""
    detail: str
    position: str = ""


@dataclass
class Report:
    entries: int = 0
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    keys: Counter[str] = field(default_factory=Counter)
    """How many entries each key was shown to have sealed."""
    head: str = ""
    posts: int | None = None
    _named: set[str] = field(default_factory=set)

    def add(self, kind: Kind, trace_id: str, detail: str, position: str = "") -> None:
        """One change upsets several checks. The first to name a trace speaks for it."""
        trace_id = _tame(trace_id)
        if trace_id not in self._named:
            self.findings.append(Finding(kind, trace_id, printable(detail), position))
        if trace_id:
            self._named.add(trace_id)

    @property
    def verdict(self) -> Verdict:
        return "mismatch" if self.findings else "unchecked" if self.unchecked else "verified"

    @property
    def headline(self) -> str:
        checked = count(self.entries, "entry", "entries")
        if self.posts is not None:
            checked += f" and {count(self.posts, 'post')}"
        if self.findings:
            return (
                f"Not verified: {count(len(self.findings), 'mismatch', 'mismatches')} in {checked}."
            )
        if self.unchecked:
            return f"Could not check everything. No mismatch was found in {checked}."
        return f"Verified {checked}."

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "entries": self.entries,
            "posts": self.posts,
            "head": self.head or None,
            "keys": {key or "none": number for key, number in self.keys.items()},
            "findings": [
                {"kind": f.kind, "id": f.id, "detail": f.detail, "position": f.position}
                for f in self.findings
            ],
            "unchecked": self.unchecked,
            "notes": self.notes,
        }


def listed(ids: Sequence[str]) -> str:
    return series([_tame(name) for name in ids], 10)


def _tame(trace_id: str) -> str:
    return clip(" ".join(printable(trace_id).split()), 64)


def when(position: str) -> str:
    return f"{logged_at(position):%Y-%m-%d %H:%M:%S} UTC"
