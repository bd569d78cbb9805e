"""How states bear on each other. The words for each are in `lexicon.STATES`."""

Stated = set[tuple[str, bool]]
"""States, each with whether it holds."""


def _states(words: str) -> Stated:
    """`-fine` stands for "not fine"."""
    return {(word.lstrip("-"), word[0] != "-") for word in words.split()}


AILING = _states(
    "trouble down failed stuck stopped restarting firing full paused suspended -fine -up -reachable"
)
# What else in a result lets an answer affirm a state, unless something rules it out.
SHOWN_BY = {
    "trouble": AILING,
    "up": _states("fine running available reachable"),
    "down": _states("-fine -up -reachable -running failed stopped"),
    "reachable": _states("up fine"),
    "unreachable": _states("-reachable -fine down stopped unchecked"),
    "running": _states("up available fine"),
    "available": _states("up running"),
    "stopped": _states("-running failed"),
    "failed": _states("-fine -reachable trouble"),
    "pending": _states("retry"),
    "stuck": _states("pending"),
}
RULED_OUT_BY = {
    "fine": AILING | _states("missing errors"),
    "trouble": _states("fine up"),
    "up": _states("down failed stopped restarting -fine -reachable -running"),
    "reachable": _states("stopped"),
    "running": _states("stopped failed restarting -fine"),
    "stuck": _states("moving"),
    "moving": _states("stuck paused"),
    "empty": _states("pending"),
    "exists": _states("missing"),
    "missing": _states("exists"),
}
# What else in a result keeps an answer from denying a state.
IMPLIED_BY = {"fine": _states("up"), "up": _states("fine running"), "down": SHOWN_BY["down"]}
# These may go unsaid by a result, so long as nothing in it says otherwise.
UNLESS_RULED_OUT = {"trouble", "reachable", "retry", "exists", "missing", "moving", "empty"}
# To deny one of these claims nothing that a failed check could not show.
MODEST = {"gone", "reachable", "available", "exists"}
