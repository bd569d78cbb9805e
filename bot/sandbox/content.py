"""A message's content, checked and stored as Slack does it."""

import json
import uuid
from typing import Any

from bot.sandbox import limits
from bot.sandbox.limits import Json


class ApiError(Exception):
    pass


def content_of(params: Json) -> Json:
    blocks, metadata = decoded(params.get("blocks")), decoded(params.get("metadata"))
    if metadata and ("." in metadata.get("event_type", ".") or "event_payload" not in metadata):
        raise ApiError("invalid_metadata_format")
    if blocks and (error := limits.block_error(blocks)):
        raise ApiError(error)
    if not blocks and not params.get("text"):
        raise ApiError("no_text")
    content: Json = {"text": params.get("text") or ""}
    if blocks:
        content["blocks"] = [{"block_id": uuid.uuid4().hex[:5], **_stored(b)} for b in blocks]
    return content | ({"metadata": metadata} if metadata else {})


def _stored(value: Any) -> Any:
    """As Slack keeps it: with the defaults filled in."""
    if isinstance(value, list):
        return [_stored(item) for item in value]
    if not isinstance(value, dict):
        return value
    defaults = {"plain_text": {"emoji": True}, "mrkdwn": {"verbatim": False}}
    return defaults.get(value.get("type", ""), {}) | {k: _stored(v) for k, v in value.items()}


def decoded(value: Any) -> Any:
    """In a form, structured arguments are JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ApiError("invalid_arguments") from None
