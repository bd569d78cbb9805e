"""How a server wants to be spoken to, as learned from what it refuses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from config.settings import Model

_OPTIONAL = ("temperature", "reasoning_effort", "include", "store")
_NO_SUCH_ROUTE = {404, 405, 501}
_NO_TOOLS = re.compile(r"\btool|function.?call|jinja")
_NO_SCHEMA = re.compile(r"response.format|schema|grammar|structured|json")
_UNSUPPORTED = re.compile(
    r"support|requires?|unknown|unrecogni[sz]ed|not (?:allowed|permitted|enabled)|unavailable"
)


@dataclass(frozen=True)
class Dialect:
    protocol: str
    may_change: bool
    options: Mapping[str, object]
    """Sent with every request. Reasoning models refuse most, so by default there are none."""
    refused: frozenset[str] = frozenset()
    """Protocols and parameters that the server would not take."""

    def after(self, status: int, said: str, sent: Mapping[str, object]) -> "Dialect | None":
        """What to try when a request is refused with these words; None if nothing would help."""
        said = said.lower()
        if status not in {400, 422, 500, *_NO_SUCH_ROUTE}:
            return None
        for name in _OPTIONAL:
            if name in sent and status in {400, 422} and re.search(rf"\b{name}\b", said):
                return replace(self, refused=self.refused | {name})
        if self.protocol == "chat" and re.search("reasoning.effort|/responses", said):
            # OpenAI's current models take tools only through Responses, or with reasoning off.
            if self.may_change and "responses" not in self.refused:
                return replace(self, protocol="responses")
            if "reasoning_effort" not in self.options:
                return replace(self, options={**self.options, "reasoning_effort": "none"})
        lower = self._lower(status, said) if self.may_change else None
        if lower is None:
            return None
        return replace(self, protocol=lower, refused=self.refused | {self.protocol}).heeding(said)

    def heeding(self, sign: str) -> "Dialect":
        """Ollama samples at temperature 1 unless told otherwise, which ruins a small model."""
        if "ollama" not in sign:
            return self
        return replace(self, options={"temperature": 0, **self.options})

    def _lower(self, status: int, said: str) -> str | None:
        unsupported = _UNSUPPORTED.search(said)
        if self.protocol in {"responses", "chat"} and unsupported and _NO_TOOLS.search(said):
            return "json"
        if self.protocol == "responses" and (status in _NO_SUCH_ROUTE or unsupported):
            return "chat"
        if self.protocol == "json" and (_NO_SCHEMA.search(said) or unsupported):
            return "text"
        return None


def first_guess(model: Model, base_url: str) -> Dialect:
    options = {} if model.temperature is None else {"temperature": model.temperature}
    if model.protocol != "auto":
        return Dialect(model.protocol, False, options)
    is_openai = f".{urlsplit(base_url).hostname}".endswith(".api.openai.com")
    return Dialect("responses" if is_openai else "chat", True, options)
