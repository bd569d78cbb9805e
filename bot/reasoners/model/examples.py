"""Worked examples, for models that have no native tool calls. Each tool brings its own."""

from collections.abc import Sequence

from bot.reasoners.model.wire import FINAL
from bot.trace import Call
from tools.base import Spec

ANSWER_NOW = "If that is enough, answer with it:"
NO_TOOL = Call(tool=FINAL, args={"declined": "no_tool"}, decision="No tool covers that.")


def examples(tools: Sequence[Spec]) -> list[tuple[str, Call]]:
    """What the model is told, and its reply."""
    turns = [("Question: who won the match?", NO_TOOL)]
    for spec in tools:
        if example := spec.example:
            call = Call(tool=spec.name, args=dict(example.args), decision=example.decision)
            turns.append((f"Question: {example.question}", call))
            if example.finding:
                answer = Call(tool=FINAL, args={"answer": example.answer}, decision="I can answer.")
                seen = f"Observation: {example.finding}\n{ANSWER_NOW} {example.question}"
                turns.append((seen, answer))
    return turns
