"""The Web API methods that OpsLens uses, as strict as Slack's own."""

import json
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from aiohttp import web

from bot.sandbox import limits
from bot.sandbox.limits import Json

BOT_TOKEN, APP_TOKEN = "xoxb-sandbox", "xapp-sandbox"
BOT_USER, BOT_ID, TEAM = "UBOT", "BBOT", "TSANDBOX"

# Calls allowed in so many seconds. Posts are counted for each channel, and may come in a burst.
RATES = {
    "chat.postMessage": (5, 5.0),
    "chat.update": (50, 60.0),
    "conversations.replies": (50, 60.0),
}


class ApiError(Exception):
    pass


class WebApi:
    def __init__(self, publish: Callable[[Json], object], *, rate_limits: bool) -> None:
        self.socket_url = ""
        self.messages: dict[str, list[Json]] = {}
        """By channel. A channel exists once someone has spoken in it."""
        self.calls: list[tuple[str, Json]] = []
        self.faults: dict[str, deque[str]] = defaultdict(deque)
        """What the next calls of a method meet: an error code, `429`, `500`, or `lost`, which
        does the work and then drops the connection."""
        self._publish = publish
        self._rates = RATES if rate_limits else {}
        self._recent: dict[tuple[str, str], deque[float]] = defaultdict(deque)
        self._last_ts = 0
        self._methods: dict[str, Callable[[Json], Json]] = {
            "auth.test": self._auth_test,
            "apps.connections.open": lambda _: {"url": self.socket_url},
            "chat.postMessage": self._post,
            "chat.update": self._update,
            "conversations.replies": self._replies,
        }

    def add_message(self, channel: str, message: Json) -> Json:
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        ts = f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06d}"
        message = {
            "type": "message",
            "ts": ts,
            **{k: v for k, v in message.items() if v is not None},
        }
        self.messages.setdefault(channel, []).append(message)
        return message

    async def handle(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.can_read_body
        params = {**request.query, **(await request.json() if is_json else await request.post())}
        self.calls.append((method, params))
        fault = self.faults[method].popleft() if self.faults[method] else None
        if wait := 1 if fault == "429" else self._wait(method, params):
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": str(wait)})
        if fault == "500":
            return web.Response(status=500, text="<html>Server Error</html>")
        try:
            _authenticate(method, request.headers.get("Authorization", ""))
            if method not in self._methods:
                raise ApiError("unknown_method")
            if fault not in {None, "lost"}:
                raise ApiError(fault)
            body = {"ok": True, **self._methods[method](params)}
        except ApiError as error:
            body = {"ok": False, "error": str(error)}
        if fault == "lost" and request.transport:
            request.transport.abort()
        return web.json_response(body)

    def _wait(self, method: str, params: Json) -> int:
        if method not in self._rates:
            return 0
        calls, seconds = self._rates[method]
        recent = self._recent[method, params.get("channel", "") if "post" in method else ""]
        while recent and recent[0] <= time.monotonic() - seconds:
            recent.popleft()
        if len(recent) >= calls:
            return math.ceil(recent[0] + seconds - time.monotonic())
        recent.append(time.monotonic())
        return 0

    def _auth_test(self, params: Json) -> Json:
        return {"team_id": TEAM, "user": "opslens", "user_id": BOT_USER, "bot_id": BOT_ID}

    def _post(self, params: Json) -> Json:
        self._channel(params)
        metadata = _decoded(params.get("metadata"))
        if metadata and ("." in metadata.get("event_type", ".") or "event_payload" not in metadata):
            raise ApiError("invalid_metadata_format")
        content = _content(params)
        content["text"] = content["text"][: limits.POST_TEXT]
        author = {"user": BOT_USER, "bot_id": BOT_ID, "thread_ts": params.get("thread_ts")}
        message = self.add_message(params["channel"], {**content, **author, "metadata": metadata})
        self._publish({**message, "channel": params["channel"]})  # a bot hears itself
        return {"channel": params["channel"], "ts": message["ts"], "message": message}

    def _update(self, params: Json) -> Json:
        message = next((m for m in self._channel(params) if m["ts"] == params.get("ts")), None)
        if message is None:
            raise ApiError("message_not_found")
        if message.get("bot_id") != BOT_ID:
            raise ApiError("cant_update_message")
        content = _content(params)
        if len(content["text"]) > limits.UPDATE_TEXT:
            raise ApiError("msg_too_long")
        message.pop("blocks", None)  # an update with text alone removes them
        message.update(content)
        return {"channel": params["channel"], "ts": message["ts"]}

    def _replies(self, params: Json) -> Json:
        parent = params.get("ts")
        thread = [m for m in self._channel(params) if parent in {m["ts"], m.get("thread_ts")}]
        if not thread:
            raise ApiError("thread_not_found")
        thread = [m for m in thread if m["ts"] == parent or m["ts"] > params.get("oldest", "")]
        start = int(params.get("cursor") or 0)
        end = start + int(params.get("limit", 1000))
        hidden = () if params.get("include_all_metadata") in {"1", "true", True} else ("metadata",)
        return {
            "messages": [
                {k: v for k, v in m.items() if k not in hidden} for m in thread[start:end]
            ],
            "has_more": end < len(thread),
            "response_metadata": {"next_cursor": str(end) if end < len(thread) else ""},
        }

    def _channel(self, params: Json) -> list[Json]:
        if params.get("channel") not in self.messages:
            raise ApiError("channel_not_found")
        return self.messages[params["channel"]]


def _authenticate(method: str, header: str) -> None:
    token = header.removeprefix("Bearer ")
    if token not in {BOT_TOKEN, APP_TOKEN}:
        raise ApiError("invalid_auth" if token else "not_authed")
    if (token == APP_TOKEN) != method.startswith("apps.connections"):
        raise ApiError("not_allowed_token_type")


def _content(params: Json) -> Json:
    blocks = _decoded(params.get("blocks"))
    if blocks and (error := limits.block_error(blocks)):
        raise ApiError(error)
    if not blocks and not params.get("text"):
        raise ApiError("no_text")
    return {"text": params.get("text") or "", **({"blocks": blocks} if blocks else {})}


def _decoded(value: Any) -> Any:
    """In a form, structured arguments are JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ApiError("invalid_arguments") from None
