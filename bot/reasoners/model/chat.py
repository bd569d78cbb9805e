"""Chat Completions, which every compatible server speaks."""

import json
from collections.abc import Sequence
from typing import Any

from openai import AsyncOpenAI

from bot.reasoners.model.wire import Json, Reply, ToolCall


class Chat:
    def __init__(self, client: AsyncOpenAI, model: str) -> None:
        self._client = client
        self._model = model
        self._messages: list[Any] = []

    def say(self, role: str, text: str) -> None:
        self._messages.append({"role": role, "content": text})

    def give_result(self, call: ToolCall, text: str) -> None:
        self._messages.append({"role": "tool", "tool_call_id": call.id, "content": text})

    async def send(self, functions: Sequence[Json]) -> Reply:
        tools: list[Any] = [{"type": "function", "function": function} for function in functions]
        response = await self._client.chat.completions.with_raw_response.create(
            model=self._model, messages=self._messages, tools=tools
        )
        body = json.loads(response.content)
        choice = body["choices"][0]
        text = choice["message"].get("content") or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        # Calls go back whole: Gemini wants the signature that it put in each.
        raw_calls = choice["message"].get("tool_calls") or []
        calls = []
        for index, raw in enumerate(raw_calls):
            raw["id"] = raw.get("id") or f"call_{len(self._messages)}_{index}"
            function = raw["function"]
            if not isinstance(function.get("arguments"), str):
                function["arguments"] = json.dumps(function.get("arguments") or {})
            calls.append(ToolCall(raw["id"], str(function["name"]), function["arguments"]))
        if raw_calls:
            self._messages.append(
                {"role": "assistant", "content": text or None, "tool_calls": raw_calls}
            )
        else:
            self.say("assistant", text)
        usage = body.get("usage") or {}
        tokens = int(usage.get("prompt_tokens") or 0) + int(usage.get("completion_tokens") or 0)
        return Reply(str(text), calls, tokens, cut_short=choice.get("finish_reason") == "length")
