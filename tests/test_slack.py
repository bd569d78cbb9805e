"""Real `opslens serve` processes, real Bolt and real sockets, against the local Slack."""

import asyncio
import os
import signal

import pytest
import yaml

from bot.sandbox.limits import pings, shown_text
from tests.conftest import ROOT
from tests.support import command
from tests.support.model import HANG, call, repeat_findings

pytestmark = pytest.mark.usefixtures("state")


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.02)


async def settled(slack, state):
    """Every event is acknowledged and every inbox is empty, so no more replies can come."""
    await until(lambda: all(d.acknowledged.is_set() for d in slack.socket.deliveries))
    await until(lambda: not state.client.keys("opslens:v1:inbox:*"))


async def test_each_mention_gets_one_reply_however_it_arrives(slack, start, state):
    await start()
    both_orders = [slack.mention("disk?"), slack.mention("disk?")]
    repeated, only_retry = (slack.write("@opslens disk?", channel="C2") for _ in range(2))
    for _ in range(3):
        slack.publish({**repeated, "type": "app_mention"})
    slack.publish({**repeated, "type": "app_mention", "edited": {"user": "U1"}})
    slack.publish({**only_retry, "type": "app_mention"}, first_attempt=2)
    await settled(slack, state)

    for message in (*both_orders, repeated, only_retry):
        [reply] = slack.replies(message)
        assert "% full" in shown_text(reply) and "% full" in reply["text"]
    assert state.client.xlen("opslens:audit") == 4


async def test_other_events_are_acknowledged_and_ignored(slack, start, state):
    await start()
    message = slack.write("@opslens disk?")
    slack.publish(slack.write("just chatting about disk"))
    slack.publish({**message, "type": "app_mention", "bot_id": "BOTHER"})
    slack.publish(
        {"type": "message", "subtype": "message_changed", "channel": "C1", "message": message}
    )
    slack.publish({"type": "reaction_added", "user": "U1"})
    await settled(slack, state)
    assert state.client.xlen("opslens:audit") == 0

    slack.publish({**message, "type": "app_mention"})  # the ignored copies claimed nothing
    assert len(await slack.wait_for_replies(message)) == 1


async def test_no_acknowledgement_until_stored(slack, start, state):
    await start()
    state.kill()
    message = slack.mention("disk?")
    await until(lambda: all(delivery.attempts > 1 for delivery in slack.socket.deliveries))
    assert not any(delivery.acknowledged.is_set() for delivery in slack.socket.deliveries)

    await asyncio.to_thread(state.start)
    await settled(slack, state)
    assert len(slack.replies(message)) == 1


async def test_a_thread_keeps_its_order_across_processes(slack, start, state):
    await asyncio.gather(start(), start("worker"))
    first = slack.mention("is svc0x running?")
    for number in range(1, 8):
        await until(lambda: all(d.acknowledged.is_set() for d in slack.socket.deliveries))
        slack.mention(f"is svc{number}x running?", thread_ts=first["ts"])
    await settled(slack, state)
    assert [reply["text"].split()[3] for reply in slack.replies(first)] == [
        f"svc{n}x" for n in range(8)
    ]


async def test_a_question_survives_kill_9(slack, start, state, model):
    model.script(call("disk"), HANG, call("disk"), repeat_findings)
    process = await start()
    message = slack.mention("disk?")
    await until(
        lambda: len(model.requests) == 2 and slack.socket.deliveries[1].acknowledged.is_set()
    )
    process.kill()
    await start("worker")
    await settled(slack, state)

    [reply] = slack.replies(message)
    assert reply["text"].startswith("As I read it")
    [charges] = state.client.keys("opslens:v1:charges:*")
    assert state.client.scard(charges) == state.client.xlen("opslens:audit") == 1


async def test_trouble_with_a_post_neither_loses_nor_doubles_it(slack, start, state):
    await start()
    for number, fault in enumerate(["lost", "429", "500", "internal_error", "invalid_blocks"]):
        slack.api.faults["chat.postMessage"].append(fault)
        message = slack.mention("disk?", channel=f"C{number}")
        await settled(slack, state)
        [reply] = slack.replies(message)
        assert "% full" in shown_text(reply) and ("blocks" in reply) == (fault != "invalid_blocks")


async def test_a_reply_that_slack_refuses_is_still_audited(slack, start, state):
    await start()
    slack.api.faults["chat.postMessage"].append("not_in_channel")
    slack.mention("disk?")
    await settled(slack, state)
    [record] = await asyncio.to_thread(command.audit)
    shown = await asyncio.to_thread(command.run, "audit", "show", record["id"])
    assert "Slack refused the reply: not_in_channel" in shown.stdout


async def test_text_stays_text(slack, start, shop):
    await start()
    [reply] = await slack.wait_for_replies(slack.mention('where is order "<!channel>&<@U9>"?'))
    assert "no record of <!channel>&<@U9>" in shown_text(reply) and pings(reply) == []
    posted = next(params for method, params in slack.api.calls if method == "chat.postMessage")
    assert posted["unfurl_links"] is posted["unfurl_media"] is False

    [reply] = await slack.wait_for_replies(slack.mention("disk on db.example.com?"))
    assert "Could not check host db.example.com" in shown_text(reply)


async def test_empty_and_oversized_mentions(slack, start):
    await start()
    for text, expected in (("", "I can check"), ("x" * 9000, "over 8,000 characters")):
        [reply] = await slack.wait_for_replies(slack.mention(text))
        assert expected in reply["text"]


async def test_it_reconnects_and_stops_cleanly(slack, start):
    process = await start()
    [old] = slack.socket.connections
    await slack.socket.refresh()
    await until(lambda: slack.socket.connections not in ([], [old]))
    await slack.wait_for_replies(slack.mention("disk?"))
    process.send_signal(signal.SIGTERM)
    assert await process.wait() == 0 and "Traceback" not in process.log.read_text()


@pytest.mark.parametrize(
    ("name", "value", "code", "said"),
    [
        ("SLACK_BOT_TOKEN", "xoxb-wrong", 2, "Slack refused SLACK_BOT_TOKEN: invalid_auth"),
        ("SLACK_APP_TOKEN", "xoxb-sandbox", 2, "SLACK_APP_TOKEN: not_allowed_token_type"),
        ("SLACK_API_URL", "http://127.0.0.1:1", 1, "Cannot reach Slack"),
        ("REDIS_URL", "redis://127.0.0.1:1", 1, "Cannot reach Redis"),
    ],
)
async def test_a_bad_start_is_one_line(slack, name, value, code, said):
    os.environ[name] = value
    [line] = (await asyncio.to_thread(command.run, "serve", code=code)).stderr.splitlines()
    assert said in line


def test_the_manifest_grants_what_the_bot_uses():
    manifest = yaml.safe_load((ROOT / "config/slack-manifest.yaml").read_text())
    assert manifest["settings"]["socket_mode_enabled"]
    assert "app_mention" in manifest["settings"]["event_subscriptions"]["bot_events"]
    assert {"chat:write", "channels:history"} <= set(manifest["oauth_config"]["scopes"]["bot"])


async def test_a_question_that_keeps_killing_its_worker_gets_an_apology(slack, start, state):
    from bot.store.formats import encode
    from bot.trace import Question, SlackMessage

    message = slack.write("@opslens disk?")
    where = SlackMessage(channel="C1", ts=message["ts"], thread_ts=message["ts"])
    question = Question(text="disk?", thread=f"slack:C1:{where.ts}", slack=where)
    state.client.rpush(f"opslens:v1:inbox:{question.thread}", encode(question))
    state.client.hset(f"opslens:v1:work:{question.id}", "attempts", 3)
    await start()
    slack.mention("disk?", thread_ts=where.ts)
    apology, answer = await slack.wait_for_replies(message, 2)
    assert apology["text"].startswith("Sorry") and "% full" in answer["text"]


async def test_a_burst_is_answered_without_an_error(slack, start, state):
    process = await start()
    messages = [slack.mention("help", channel=f"C{number}") for number in range(150)]
    await settled(slack, state)
    assert {len(slack.replies(message)) for message in messages} == {1}
    assert "Too many connections" not in process.log.read_text()
