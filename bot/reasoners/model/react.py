"""The `text` protocol: Thought, Action, Observation. It relies on no stop sequence."""

from bot.reasoners.model import chat, written
from bot.reasoners.model.wire import FINAL, Json, Transcript, Wire, compact
from bot.trace import Call
from config.settings import Style

_FORM = """\
Reply with the lines Thought, Action and Action Input, and wait for the Observation. To end, reply \
with Final Answer."""


def _request(transcript: Transcript) -> Json:
    return {"messages": written.messages(transcript, _FORM, _write)}


def _write(call: Call, style: Style) -> str:
    thought = "" if style == "act" or not call.decision else f"Thought: {call.decision}\n"
    if call.tool == FINAL and "answer" in call.args:
        return f"{thought}Final Answer: {call.args['answer']}"
    return f"{thought}Action: {call.tool}\nAction Input: {compact(call.args)}"


WIRE = Wire(chat.PATH, _request, chat.reply)
