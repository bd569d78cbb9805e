"""Comparing the log with what Slack holds, in both directions."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from slack_sdk.web.async_client import AsyncWebClient

from bot.audit.chain import START, ChainCheck
from bot.audit.content import Content, words
from bot.audit.reading import Json, Refused, read
from bot.render.record import digest
from bot.slack.client import SlackUnavailable, checked
from bot.store.connect import Store
from bot.store.formats import UnreadableValue
from bot.store.log import entry_in
from bot.store.seals import Stored, order
from tools.phrases import count, series

SKEW = 300  # seconds between Slack's clock and a worker's
SETTLE = 5  # seconds for a worker to log what it has just posted

_METADATA = {"include_all_metadata": "true"}
_DIGEST = re.compile(r"digest ([0-9a-f]+) · trace (\w+)")
_TRACE = re.compile(r"\btrace ([0-9A-Z]{26})\b")


@dataclass(frozen=True, slots=True)
class Post:
    id: str
    digest: str
    content: Content | None
    """None where the entry is older than the keeping of posts."""


class PostCheck:
    def __init__(self, since: float = 0) -> None:
        self._since = since
        self._threads: dict[str, dict[str, dict[str, Post]]] = defaultdict(dict)
        """By channel, thread and `ts`."""
        self._strangers: dict[tuple[str, str], str] = {}
        self._uncompared = 0

    def feed(self, stored: Stored) -> None:
        with suppress(UnreadableValue):  # the chain's check reports it
            entry = entry_in(stored)
            if not entry or not (where := entry.trace.question.slack):
                return
            threads, sent = self._threads[where.channel], entry.delivery
            if sent and sent.ts and _seconds(sent.ts) >= self._since:
                content = Content.sent(sent.text, sent.blocks) if sent.text or sent.blocks else None
                post = Post(entry.trace.id, digest(entry.trace), content)
                threads.setdefault(where.thread_ts, {})[sent.ts] = post

    async def compare(
        self,
        client: AsyncWebClient,
        chain: ChainCheck,
        store: Store | None,
        channels: Iterable[str] = (),
        advance: Callable[[], object] = lambda: None,
    ) -> None:
        """`store` is None for an export. `channels` are looked in besides those that we find."""
        report = self._report = chain.report
        self._client, self._advance, report.posts = client, advance, 0
        self._floor = self._since
        if chain.cut != START:
            self._floor = max(self._since, order(chain.cut)[0] / 1000 + SKEW)
        try:
            self._us = await checked("SLACK_BOT_TOKEN", client.auth_test())
            for channel in sorted(await self._channels({*self._threads, *channels})):
                await self._channel(channel)
        except SlackUnavailable as error:
            report.unchecked.append(f"The posts not yet read. {error}")
        if self._uncompared:
            posts = count(self._uncompared, "post")
            report.unchecked.append(f"Edits to {posts}, logged before posts were kept in full.")
        await self._judge_strangers(chain, store)

    async def _channels(self, known: set[str]) -> set[str]:
        refusals = set()
        for kind in ("public_channel", "private_channel", "im"):  # each needs its own scope
            try:
                listed = read(self._client, "users.conversations", "channels", types=kind)
                known |= {channel["id"] async for channel in listed}
            except Refused as error:
                refusals.add(f"{kind} ({error})")
        if refusals:
            (self._report.notes if known else self._report.unchecked).append(
                f"Slack would not list the bot's {series(sorted(refusals))}; of those, only the "
                "ones named in the log or the settings were searched."
            )
        return known

    async def _channel(self, channel: str) -> None:
        logged = self._threads[channel]
        threads, refusals = set(logged), set()
        try:
            # From the start, since an old message can have a new reply.
            async for message in read(
                self._client, "conversations.history", "messages", channel=channel, **_METADATA
            ):
                if self._may_hold_ours(message):
                    threads.add(message["ts"])
                self._note_if_stranger(channel, message)
        except Refused as error:
            refusals.add(str(error))
        for thread in sorted(threads):
            try:
                await self._thread(channel, thread, logged.get(thread, {}))
            except Refused as error:
                refusals.add(str(error))
            self._advance()
        if refusals:
            said = f"Channel {channel} could not be read in full: {series(sorted(refusals))}."
            (self._report.unchecked if logged else self._report.notes).append(said)

    def _may_hold_ours(self, parent: Json) -> bool:
        if not parent.get("reply_count"):
            return False
        if "latest_reply" in parent and _seconds(parent["latest_reply"]) < self._floor:
            return False
        repliers = parent.get("reply_users") or []  # Slack lists only the first few
        everyone = len(repliers) == parent.get("reply_users_count")
        return not everyone or bool({self._us["user_id"], self._us.get("bot_id")} & {*repliers})

    async def _thread(self, channel: str, thread: str, logged: dict[str, Post]) -> None:
        found: dict[str, Json] = {}
        replies = read(
            self._client,
            "conversations.replies",
            "messages",
            channel=channel,
            ts=thread,
            **_METADATA,
        )
        try:
            found = {m["ts"]: m async for m in replies if m.get("subtype") != "tombstone"}
        except Refused as error:
            if str(error) != "thread_not_found":
                raise
        for ts, post in logged.items():
            self._post(f"Its post {ts} in {channel}", post, found.get(ts))
        for message in found.values():
            self._note_if_stranger(channel, message)

    def _post(self, name: str, post: Post, message: Json | None) -> None:
        report = self._report
        report.posts = (report.posts or 0) + 1
        if message is None:
            report.add("deleted", post.id, f"{name} is no longer in Slack.")
            return
        anchors = _DIGEST.findall(words(message))
        if post.content and not post.content.matches(message):
            report.add("edited", post.id, f"{name} is not what the log says was sent.")
        # An older post has no digest, so one that seems to may only be quoting a tool.
        elif anchors and anchors[-1][1] == post.id and anchors[-1][0] != post.digest:
            report.add("altered", post.id, f"{name} carries the digest of a different trace.")
        elif not post.content:
            self._uncompared += 1

    def _note_if_stranger(self, channel: str, message: Json) -> None:
        ts, metadata = message["ts"], message.get("metadata") or {}
        authors = {message.get("bot_id"), message.get("user")} - {None}
        if not authors & {self._us["user_id"], self._us.get("bot_id")}:
            return
        if message.get("subtype") not in {None, "bot_message", "thread_broadcast"}:
            return  # such as "OpsLens joined the channel"
        if metadata.get("event_type") == "opslens_progress" or _seconds(ts) < self._floor:
            return
        if ts not in self._threads[channel].get(message.get("thread_ts", ""), {}):
            named = (metadata.get("event_payload") or {}).get("trace_id")
            self._strangers[channel, ts] = str(named or ["", *_TRACE.findall(words(message))][-1])

    async def _judge_strangers(self, chain: ChainCheck, store: Store | None) -> None:
        """A reply is logged just after it is posted, and an export is older than Slack."""
        report, waiting = self._report, []
        ended = order(chain.last.position)[0] / 1000 if chain.last else 0
        deadline = asyncio.get_running_loop().time() + SETTLE
        for (channel, ts), name in self._strangers.items():
            if (
                store
                and name
                and (logged := await _settled(store, name, ts, deadline)) is not False
            ):
                waiting += [] if logged else [name]
            elif not store and _seconds(ts) > ended:
                waiting.append(name or ts)
            else:
                report.add("unlogged", name, f"Our post {ts} in {channel} is not in the log.")
        if waiting:
            why = "that a worker has yet to log" if store else "made after the file's last entry"
            report.unchecked.append(f"{count(len(waiting), 'post')} {why}: {series(waiting, 10)}.")


async def _settled(store: Store, trace_id: str, ts: str, deadline: float) -> bool | None:
    """Whether the post has been logged by now. None if a worker still has its question."""
    while await store.redis.exists(f"opslens:v1:work:{trace_id}"):
        if asyncio.get_running_loop().time() > deadline:
            return None
        await asyncio.sleep(0.1)
    with suppress(UnreadableValue):
        entry = await store.log.get(trace_id)
        return bool(entry and entry.delivery and entry.delivery.ts == ts)
    return False


def _seconds(ts: str) -> float:
    with suppress(ValueError):
        return float(ts)
    return float("inf")
