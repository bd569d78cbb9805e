"""The reasoner that asks a language model, through native tool calls."""

from urllib.parse import urlsplit

from openai import AsyncOpenAI

from bot.reasoners.base import Brief, Reasoner
from bot.reasoners.model.chat import Chat
from bot.reasoners.model.conversation import Conversation
from bot.reasoners.model.responses import Responses
from config.environment import Environment
from config.settings import Settings


class Model:
    """One for each process. It starts a conversation for each question."""

    def __init__(self, settings: Settings, env: Environment) -> None:
        self.name = env.model or settings.model.name
        self.protocol = settings.model.protocol
        base_url = env.openai_base_url or "https://api.openai.com/v1"
        if self.protocol == "auto":
            # OpenAI's current models take tools only through Responses; few others serve it.
            host = urlsplit(base_url).hostname or ""
            self.protocol = "responses" if f".{host}".endswith(".api.openai.com") else "chat"
        self._zone = settings.zone
        # The package insists on a key, though local servers need none.
        self._client = AsyncOpenAI(
            api_key=env.openai_api_key or "unused", base_url=base_url, max_retries=1
        )

    def begin(self, brief: Brief) -> Reasoner:
        wire = Responses if self.protocol == "responses" else Chat
        return Conversation(wire(self._client, self.name), brief, self._zone)

    async def close(self) -> None:
        await self._client.close()
