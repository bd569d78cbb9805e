"""A scripted model behind both of OpenAI's protocols, as strict about requests as OpenAI is."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


@dataclass
class Raw:
    status: int
    body: str


HANG = object()


def call(tool, decision="It may tell.", /, **args):
    return [(tool, {"decision": decision, **args})]


def final(answer, evidence=("c1",), **extra):
    return [("final_answer", {"answer": answer, "evidence": list(evidence), **extra})]


def repeat_findings(results):
    """An answer made of what the tools said, as a faithful model would give."""
    said = [r["finding"] for r in results] + [r["caveat"] for r in results if "caveat" in r]
    return final("As I read it: " + " ".join(said), [r["step"] for r in results])


class ScriptedModel:
    """Each turn is a list of calls, a text, a Raw, HANG, or a function of the results so far.

    The last turn repeats.
    """

    def __init__(self):
        self.turns = []
        self.requests = []
        self.faults = []
        self.released = threading.Event()
        self.url = None

    def script(self, *turns):
        self.turns = list(turns)

    def handler(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = model._reply(self.path, body)
                if reply:
                    self.send_response(reply.status)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(reply.body.encode())

            def log_message(self, *args):
                pass

        return Handler

    def _reply(self, path, body):
        self.requests.append((path, body))
        chat = path.endswith("/chat/completions")
        asked, answered = _chat_calls(body) if chat else _responses_calls(body)
        if asked != list(answered):
            self.faults.append(f"calls {asked} got results for {list(answered)}")
        if unsupported := {"temperature", "stop", "max_tokens"} & set(body):
            self.faults.append(f"unsupported parameters {unsupported}")
        turn = self.turns.pop(0) if len(self.turns) > 1 else self.turns[0]
        if callable(turn):
            turn = turn([json.loads(text) for text in answered.values() if text.startswith("{")])
        if turn is HANG:
            self.released.wait(120)
            return None
        if isinstance(turn, Raw):
            return turn
        text, calls = (turn, []) if isinstance(turn, str) else (None, turn)
        calls = [
            (
                f"id{len(self.requests)}_{n}",
                name,
                args if isinstance(args, str) else json.dumps(args),
            )
            for n, (name, args) in enumerate(calls)
        ]
        return Raw(200, json.dumps(_chat(text, calls) if chat else _responses(text, calls)))


def _chat_calls(body):
    messages = body["messages"]
    asked = [call["id"] for m in messages for call in m.get("tool_calls", [])]
    return asked, {m["tool_call_id"]: m["content"] for m in messages if m["role"] == "tool"}


def _responses_calls(body):
    items = body["input"]
    asked = [i["call_id"] for i in items if i.get("type") == "function_call"]
    return asked, {i["call_id"]: i["output"] for i in items if "output" in i}


def _chat(text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": arguments},
                "extra_content": {"google": {"thought_signature": "sig"}},
            }
            for id, name, arguments in calls
        ]
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}


def _responses(text, calls):
    output = [{"type": "reasoning", "summary": [], "encrypted_content": "inner-reasoning"}]
    output += [
        {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in calls
    ]
    if text is not None:
        content = [{"type": "output_text", "text": text}]
        output.append({"type": "message", "role": "assistant", "content": content})
    usage = {"input_tokens": 100, "output_tokens": 20}
    return {"status": "completed", "output": output, "usage": usage}
