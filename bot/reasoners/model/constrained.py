"""The `json` protocol: the server holds each reply to a schema."""

from bot.reasoners.model import chat, prompt, written
from bot.reasoners.model.wire import FINAL, Json, Transcript, Wire, compact
from bot.trace import Call
from config.settings import Style
from tools.base import Spec

_FORM = "Reply in JSON, with one action."


def _request(transcript: Transcript) -> Json:
    endings = [_object({"tool": {"const": FINAL}, "answer": {"type": "string"}})]
    if not transcript.steps:
        endings.append(_object({"tool": {"const": FINAL}, "declined": {"const": "no_tool"}}))
    calls = [] if transcript.outlook.conclude else [_action(spec) for spec in transcript.tools]
    decision = {"type": "string", "maxLength": 120}
    fields = _in_order(decision, {"anyOf": [*calls, *endings]}, transcript.style)
    return {
        "messages": written.messages(transcript, _FORM, _write),
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "step", "schema": _object(fields)},
        },
    }


def _action(spec: Spec) -> Json:
    properties, required = prompt.arguments(spec.args)
    bare = {
        name: {"enum": field["enum"]} if "enum" in field else {"type": field["type"]}
        for name, field in properties.items()
    }
    # Left to itself, a small model would take the default check every time.
    required = ["tool", *required, *({"check"} & bare.keys())]
    return _object({"tool": {"const": spec.name}, **bare}, required)


def _object(properties: Json, required: list[str] | None = None) -> Json:
    return {"type": "object", "properties": properties, "required": required or list(properties)}


def _write(call: Call, style: Style) -> str:
    return compact(_in_order(call.decision, {"tool": call.tool, **call.args}, style))


def _in_order(decision: object, action: Json, style: Style) -> Json:
    """A model writes the fields in the schema's order, so a reason that is first can steer it."""
    if style == "act":
        return {"action": action, "decision": decision}
    return {"decision": decision, "action": action}


WIRE = Wire(chat.PATH, _request, chat.reply)
