"""`[lookups.NAME]`."""

import re
from pathlib import Path

from pydantic import ValidationInfo, field_validator

from config.table import Table, Text, anchored


class Lookup(Table):
    description: str = ""
    database: Text
    sql: Text
    queue: Text | None = None

    @field_validator("database")
    @classmethod
    def _known_database(cls, url: str, info: ValidationInfo) -> str:
        scheme, _, rest = url.partition("://")
        backend = scheme.partition("+")[0]
        if backend not in {"sqlite", "postgresql", "postgres", "mysql", "mariadb"}:
            raise ValueError("must start with sqlite:///, postgresql:// or mysql://")
        if backend != "sqlite":
            return url
        if not rest.startswith("/") or rest == "/":
            raise ValueError("must name a file, as in sqlite:///orders.db")
        return f"sqlite:///{anchored(Path(rest[1:]), info)}"

    @field_validator("sql")
    @classmethod
    def _binds_id(cls, sql: str) -> str:
        if re.search(r"""['"]%?:id%?['"]""", sql):
            raise ValueError("must not put :id in quotes; it is a bound parameter")
        if not re.search(r"(?<![:\w]):id\b", sql):
            raise ValueError("must use the parameter :id, as in: where id = :id")
        return sql
