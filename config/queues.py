"""`[queues.NAME]`."""

from typing import Literal

from config.table import RedisUrl, Table, Text


class Queue(Table):
    kind: Literal["rq"] = "rq"
    url: RedisUrl
    name: Text | None = None
    prefix: Text | None = None
