"""OpenAI's Responses API, used without server-side storage."""

import json
from collections.abc import Sequence
from typing import Any

from openai import AsyncOpenAI

from bot.reasoners.model.wire import Json, Reply, ToolCall


class Responses:
    def __init__(self, client: AsyncOpenAI, model: str) -> None:
        self._client = client
        self._model = model
        self._items: list[Any] = []

    def say(self, role: str, text: str) -> None:
        self._items.append({"role": role, "content": text})

    def give_result(self, call: ToolCall, text: str) -> None:
        self._items.append({"type": "function_call_output", "call_id": call.id, "output": text})

    async def send(self, functions: Sequence[Json]) -> Reply:
        tools: list[Any] = [{"type": "function", **f, "strict": False} for f in functions]
        response = await self._client.responses.with_raw_response.create(
            model=self._model,
            input=self._items,
            tools=tools,
            store=False,  # or OpenAI keeps the findings for 30 days
            include=["reasoning.encrypted_content"],
        )
        body = json.loads(response.content)
        output = body["output"]
        self._items += output  # all of it: nothing is stored, so reasoning must be replayed
        calls = [
            ToolCall(item["call_id"], str(item["name"]), item.get("arguments"))
            for item in output
            if item["type"] == "function_call"
        ]
        text = "".join(
            part.get("text", "")
            for item in output
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        )
        usage = body.get("usage") or {}
        tokens = int(usage.get("input_tokens") or 0) + int(usage.get("output_tokens") or 0)
        return Reply(text, calls, tokens, cut_short=body.get("status") == "incomplete")
