"""What exists, counted by kind and state."""

from collections import Counter

from pydantic import JsonValue

from tools.cloud.kinds import KINDS, Listing
from tools.cues import words
from tools.observation import Lead, Observation, facts
from tools.phrases import count, series

NAMED = 5
SHOWN = 20
HEALTH_WORDS = words("""
    status state health healthy unhealthy ok okay fine up down cpu load busy slow doing wrong alive
""")


def inventory(listing: Listing, source: str, asked: dict[str, JsonValue]) -> Observation:
    """`asked` is the kind and region of the call, for the lead to repeat."""
    sentences = []
    known = []
    for kind in KINDS.values():
        found = [resource for resource in listing.found if resource.kind == kind.name]
        if not found:
            continue
        states = Counter(resource.state for resource in found)
        regions = series(sorted({resource.region for resource in found}))
        tally = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
        names = series([f"{resource.title} is {resource.state}" for resource in found], NAMED)
        tally = f" ({tally})" if len(found) > 1 else ""
        sentences.append(f"{count(len(found), kind.noun)} in {regions}{tally}: {names}.")
        known += facts(kind.name, total=len(found), **states)
    for resource in listing.found[:SHOWN]:
        known += facts(
            resource.id,
            name=resource.name or None,
            region=resource.region,
            state=resource.state,
            type=resource.type,
        )
    return Observation(
        status="ok",
        source=source,
        finding=" ".join(sentences),
        facts=tuple(known),
        leads=(_to_health(listing, asked),),
        shown=min(len(listing.found), SHOWN),
        total=len(listing.found),
    )


def _to_health(listing: Listing, asked: dict[str, JsonValue]) -> Lead:
    first, *others = listing.found
    if not others:
        asked = {"kind": first.kind, "region": first.region, "id": first.id}
    subject = count(len(listing.found), "instance") if others else first.id
    return Lead(
        tool="cloud",
        args={"check": "health", **asked},
        reason=f"The inventory gives only the state; read the health of {subject}.",
        about=f"the health and CPU of {subject}",
        cues=HEALTH_WORDS,
        replaces=len(listing.found) <= NAMED,
    )
