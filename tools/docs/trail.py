"""Everything that one question leads to.

A call knows nothing of the calls before it. So each works the whole trail out again from the
question, and offers only the next steps from its own place: no document is reached twice.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tools.docs.conflicts import claims, conflict
from tools.docs.document import Document, Passage
from tools.docs.pointers import Pointer, pointers, successor
from tools.docs.search import Match, Query, section

FOLLOWED = 4
RIVALS = 8
CONFLICTS = 2
CLOSE = 0.8  # of the best score: too near to choose between


@dataclass
class Stop:
    document: Document
    passages: list[Passage]
    replaced_by: Pointer | None
    onward: list["Stop"] = field(default_factory=list)
    dead_ends: list[str] = field(default_factory=list)
    unfollowed: list[str] = field(default_factory=list)
    conflicts: list["Conflict"] = field(default_factory=list)
    also: "Stop | None" = None
    """Another document that matches about as well."""


@dataclass(frozen=True)
class Conflict:
    ours: str
    other: Stop
    theirs: str


class Trail:
    def __init__(self, documents: Mapping[str, Document], query: Query) -> None:
        self._documents = documents
        self._query = query
        self.stops: dict[str, Stop] = {}
        """Those that a lead is to reach."""

    def from_search(self, matches: list[Match]) -> Stop:
        first, *rivals = [self.stop(match.document) for match in matches[:RIVALS]]
        # A document in force goes before one that it replaced.
        newer = first.replaced_by and first.replaced_by.target
        if current := next((r for r in rivals if r.document is newer and not r.replaced_by), None):
            first, rivals = current, [first, *(r for r in rivals if r is not current)]
        first.conflicts = [c for r in rivals if (c := self._conflict(first, r))][:CONFLICTS]
        self.follow(first)
        close = {match.document for match in matches if match.score >= CLOSE * matches[0].score}
        if not first.conflicts:
            others = [r for r in rivals if r.document in close and not r.replaced_by]
            first.also = next((r for r in others if r.document.id not in self.stops), None)
        return first

    def stop(self, document: Document, anchor: str = "") -> Stop:
        start = next((p for p in document.passages if p.anchor == anchor), None)
        passages = section(document, start) if start else self._query.passages(document)
        return Stop(document, passages, successor(document, self._documents))

    def follow(self, first: Stop) -> None:
        """Nearest first, until there are enough."""
        seen = {first.document, *(c.other.document for c in first.conflicts)}
        reached = [first]
        for stop in reached:
            text = "\n".join(passage.text for passage in stop.passages)
            found = pointers(text, stop.document, self._documents)
            for pointer in [stop.replaced_by] if stop.replaced_by else found:
                if pointer.target is None:
                    stop.dead_ends.append(pointer.name)
                elif pointer.target in seen:
                    continue
                elif len(self.stops) >= FOLLOWED:
                    stop.unfollowed.append(pointer.target.id)
                else:
                    seen.add(pointer.target)
                    onward = self.stop(pointer.target, pointer.anchor)
                    earlier = [s for s in reached if not s.replaced_by]
                    disputes = [c for s in earlier if (c := self._conflict(onward, s))]
                    onward.conflicts = disputes[:CONFLICTS]
                    self.stops[pointer.target.id] = onward
                    stop.onward.append(onward)
                    reached.append(onward)

    def _conflict(self, ours: Stop, theirs: Stop) -> Conflict | None:
        found = conflict(
            claims(ours.passages, ours.document.title),
            claims(theirs.passages, theirs.document.title),
            self._query.words,
        )
        return Conflict(found[0], theirs, found[1]) if found else None
