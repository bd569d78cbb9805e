"""One question's exchange with a model, whatever the protocol."""

import json
import re
from collections.abc import Sequence
from datetime import tzinfo

import openai

from bot.reasoners.base import Brief, ModelFailed, Proposal
from bot.reasoners.model import prompt
from bot.reasoners.model.wire import Json, Reply, ToolCall, Wire
from bot.trace import Answer, Call, Trace
from tools.phrases import cause, clip

TURNS_REMEMBERED = 5


class Conversation:
    def __init__(self, wire: Wire, brief: Brief, zone: tzinfo) -> None:
        self._wire = wire
        self._functions = [*map(prompt.function, brief.tools), prompt.FINAL_FUNCTION]
        self._unanswered: Sequence[ToolCall] | None = None
        self._steps_told = 0
        self._rejections_told = 0
        wire.say("system", prompt.SYSTEM)
        for trace in brief.history[-TURNS_REMEMBERED:]:
            wire.say("user", clip(trace.question.text, 1000))
            wire.say("assistant", prompt.earlier(trace, zone))

    async def propose(self, trace: Trace) -> Proposal:
        self._catch_up(trace)
        reply = await self._send()
        self._unanswered = reply.calls
        if reply.cut_short:
            raise ModelFailed("its reply was cut short. Raise the model's output limit.")
        if calls := [_call(call) for call in reply.calls if call.name != prompt.FINAL]:
            return Proposal(calls=calls, tokens=reply.tokens)
        return Proposal(answer=_answer(reply), tokens=reply.tokens)

    def _catch_up(self, trace: Trace) -> None:
        """Tell the model what came of its last reply. Every call id must get a result."""
        if self._unanswered is None:
            self._wire.say("user", trace.question.text)
            return
        steps = iter(trace.steps[self._steps_told :])
        rejected = trace.rejected[self._rejections_told :]
        self._steps_told, self._rejections_told = len(trace.steps), len(trace.rejected)
        reason = rejected[-1].reason if rejected else "read the other results first"
        for call in self._unanswered:
            step = None if call.name == prompt.FINAL else next(steps, None)
            self._wire.give_result(
                call, prompt.result(step) if step else f"Not accepted: {reason}."
            )
        if not self._unanswered:
            self._wire.say("user", f"Not accepted: {reason}.")

    async def _send(self) -> Reply:
        try:
            return await self._wire.send(self._functions)
        except openai.APIStatusError as error:
            said = error.body.get("message") if isinstance(error.body, dict) else None
            # A 401 quotes part of the key.
            detail = f" ({clip(str(said), 160)})" if said and error.status_code != 401 else ""
            remedies = {
                401: "Check OPENAI_API_KEY.",
                404: "Check OPSLENS_MODEL and OPENAI_BASE_URL.",
                429: "Check the account's quota and rate limits.",
            }
            remedy = remedies.get(error.status_code, "Check the model's server and settings.")
            raise ModelFailed(f"HTTP {error.status_code}{detail}. {remedy}") from None
        except openai.OpenAIError as error:
            raise ModelFailed(f"{cause(error)}. Check OPENAI_BASE_URL and the network.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelFailed("its reply was not a completion. Check OPENAI_BASE_URL.") from None


def _arguments(call: ToolCall) -> Json | None:
    try:
        value = json.loads(call.arguments or "{}") if isinstance(call.arguments, str) else None
    except (ValueError, RecursionError):
        return None
    value = call.arguments if value is None else value
    return value if isinstance(value, dict) else None


def _call(call: ToolCall) -> Call:
    args = _arguments(call)
    if args is None:  # no tool takes this argument, so the supervisor will list the valid ones
        return Call(tool=call.name, args={"malformed_json": clip(str(call.arguments), 80)})
    decision = args.get("decision")
    given = {key: v for key, v in args.items() if key != "decision" and v not in (None, "")}
    return Call(tool=call.name, args=given, decision=decision if isinstance(decision, str) else "")


def _answer(reply: Reply) -> Answer:
    args = (_arguments(reply.calls[0]) or {}) if reply.calls else {"answer": reply.text}
    text, evidence, declined = args.get("answer"), args.get("evidence"), args.get("declined")
    # Some local models put their inner reasoning in the text. It is never posted.
    text = re.sub(r"(?s)^.*</think>|<think>.*", "", text if isinstance(text, str) else "")
    return Answer(
        text=text.strip(),
        evidence=tuple(map(str, evidence)) if isinstance(evidence, list) else (),
        declined=declined if declined in ("no_tool", "refused") else None,
    )
