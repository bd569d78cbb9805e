"""What the question asked about and the model has not read."""

from collections.abc import Sequence

from bot.agent.mentions import mentions
from bot.reasoners.rules import Rules
from bot.trace import Call, Step, Trace

_SUBJECTS = ("name", "host", "id", "path", "region")


def confident(rules: Rules) -> list[Call]:
    return [] if rules.plan.is_guess else rules.plan.calls


def unread(trace: Trace, planned: Sequence[Call]) -> list[Call]:
    """Those of the rules' calls that nothing in the trace stands in for.

    The rules can be wrong about the check, and about the tool of a question that needs only one.
    So any result will do that is about the same things.
    """
    several_tools = len({call.tool for call in planned}) > 1
    steps = [step for step in trace.steps if not step.observation.failed]
    return [
        call
        for call in planned
        if not trace.has_tried(call)
        and not any(
            (step.call.tool == call.tool or not several_tools)
            and all(_is_about(step, subject) for subject in _subjects(call, trace.question.text))
            for step in steps
        )
    ]


def _subjects(call: Call, question: str) -> list[str]:
    values = (str(call.args[key]) for key in _SUBJECTS if key in call.args)
    return [value for value in values if value != "all" and mentions(question, value)]


def _is_about(step: Step, subject: str) -> bool:
    seen = step.observation
    said = [*map(str, step.call.args.values()), seen.finding, *(f.subject for f in seen.facts)]
    return any(mentions(text, subject) for text in said)
