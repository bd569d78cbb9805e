import json
import os

import pytest

from bot.reasoners.model import Model
from config.environment import load_environment
from config.settings import Settings
from tests.support.model import HANG, Raw, call, final, repeat_findings
from tests.support.servers import free_port


@pytest.fixture(params=["chat", "responses"])
def protocol(request, configure):
    configure(f'[model]\nprotocol = "{request.param}"')
    return request.param


@pytest.mark.parametrize(
    ("base_url", "expected"),
    [("", "responses"), ("https://api.openai.com/v1", "responses"), ("http://127.0.0.1:1", "chat")],
)
def test_the_protocol_follows_the_address(base_url, expected):
    os.environ.update(OPENAI_API_KEY="made-up", OPENAI_BASE_URL=base_url)
    assert Model(Settings(), load_environment()).protocol == expected  # nothing is sent


async def test_what_is_sent(ask, model, protocol):
    os.environ["OPSLENS_MODEL"] = "small"
    model.script(call("disk", "Disks fill up."), repeat_findings)
    trace = await ask("disk?")

    (path, first), (_, second) = model.requests
    assert path.endswith("completions" if protocol == "chat" else "responses")
    assert first["model"] == "small" and "final_answer" in json.dumps(first["tools"])
    assert ("thought_signature" if protocol == "chat" else "inner-reasoning") in json.dumps(second)
    assert protocol == "chat" or first["store"] is False
    assert trace.steps[0].call.decision == "Disks fill up."
    assert (trace.usage.model_requests, trace.usage.tokens) == (2, 240)
    assert "inner-reasoning" not in trace.model_dump_json()


async def test_an_answer_beside_a_call_waits_for_its_result(ask, model, protocol):
    model.script([*final("All fine."), *call("disk")], "<think>hmm</think> The disks were read.")
    assert (await ask("disk?")).answer == "The disks were read."


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        (Raw(401, '{"error": {"message": "Bad key sk-abc"}}'), "HTTP 401. Check OPENAI_API_KEY"),
        (Raw(500, "oops"), "HTTP 500"),
        (Raw(200, "<html>Sign in</html>"), "not a completion"),
        (Raw(200, '{"error": {"message": "busy"}}'), "not a completion"),
    ],
)
async def test_the_rules_take_over_mid_question(ask, model, shop, protocol, reply, note):
    model.script(call("lookup", name="order", id="B7"), reply)
    trace = await ask("where is order B7?")
    assert [step.call.tool for step in trace.steps] == ["lookup", "queue"]
    assert (trace.outcome, trace.reasoner) == ("answered", "rules") and note in trace.notes[0]


async def test_a_silent_or_absent_model(ask, model, configure):
    configure("[budget]\nseconds_per_question = 6")
    model.script(HANG)
    trace = await ask("disk?")
    assert "% full" in trace.answer and "too slow" in trace.notes[0]

    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{free_port()}/v1"
    trace = await ask("disk?")
    assert "% full" in trace.answer and "Check OPENAI_BASE_URL" in trace.notes[0]


async def test_a_loose_server_is_understood(ask, model):
    function = {"name": "disk", "arguments": {"path": "/", "host": None}}
    loose = {"choices": [{"message": {"tool_calls": [{"function": function}]}}], "usage": None}
    model.script(Raw(200, json.dumps(loose)), repeat_findings)
    trace = await ask("disk?")
    assert (trace.reasoner, trace.steps[0].call.args) == ("model", {"check": "usage", "path": "/"})


async def test_the_days_tokens_are_shared(ask, model, configure):
    configure("[budget]\ntokens_per_day = 200")
    model.script(call("disk"), repeat_findings)
    first, second = await ask("disk?"), await ask("disk?")
    assert (first.reasoner, second.reasoner, len(model.requests)) == ("model", "rules", 2)
    assert "tokens_per_day" in second.notes[0]
