"""`[queues.NAME]`."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from config.table import RedisUrl, Table, Text, check_url

Kind = Literal["rq", "celery", "sidekiq", "bullmq", "dramatiq", "stream", "list", "sqs"]

_ONLY_FOR = {
    "results": ("celery",),
    "group": ("stream",),
    "dead_letter": ("stream", "list"),
    "region": ("sqs",),
}


class Queue(Table):
    kind: Kind = "rq"
    url: str
    name: Text | None = None
    prefix: Text | None = None
    scan_limit: int = Field(10_000, ge=2, le=100_000)
    """Jobs that one search reads from each place where a job can be."""
    results: RedisUrl | None = None
    group: Text | None = None
    dead_letter: Text | None = None
    region: Text | None = None

    @field_validator("url")
    @classmethod
    def _suits_the_kind(cls, url: str, info: ValidationInfo) -> str:
        if "kind" not in info.data:  # already reported
            return url
        if info.data["kind"] != "sqs":
            return check_url(url, "redis", "rediss", "unix")
        if urlsplit(check_url(url, "https", "http")).path.strip("/").count("/") < 1:
            raise ValueError("must be the queue's URL, which ends in /ACCOUNT/NAME")
        return url

    @field_validator(*_ONLY_FOR)
    @classmethod
    def _applies_to_the_kind(cls, value: str | None, info: ValidationInfo) -> str | None:
        kinds = _ONLY_FOR[str(info.field_name)]
        if value is not None and info.data.get("kind", kinds[0]) not in kinds:
            raise ValueError(f"applies only to kind {' or '.join(kinds)}")
        return value
