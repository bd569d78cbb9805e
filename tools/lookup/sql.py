"""One configured query, with the id bound, on a connection that cannot write."""

import math
import re
import sqlite3
from pathlib import Path

from sqlalchemy import Engine, NullPool, create_engine, make_url, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from config.lookups import Lookup
from tools.base import Context
from tools.lookup.records import LookupFailed, Records, Scalar
from tools.phrases import cause

_SQLITE = "sqlite:///"
_SQLITE_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(?:select|with)\b", re.IGNORECASE | re.DOTALL)
_DRIVERS = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mariadb+pymysql", "mysql"),
}


def location(lookup: Lookup) -> str:
    """The database's name, without its credentials."""
    return lookup.database.rpartition("@")[2].partition("?")[0].rpartition("/")[2]


def fetch(lookup: Lookup, record_id: str, context: Context) -> Records:
    """At most two records: enough to tell that the first is not the only one."""
    if not _QUERY.match(lookup.sql):
        raise LookupFailed("denied", "its sql is not a SELECT", "Lookups are read-only.")
    try:
        with _engine(lookup.database, context).connect() as connection:
            for statement in _guards(connection.dialect.name, context):
                connection.exec_driver_sql(statement)
            result = connection.execute(text(lookup.sql), {"id": record_id})
            rows = result.mappings().fetchmany(2)
            return [{str(key): _scalar(value) for key, value in row.items()} for row in rows]
    except (SQLAlchemyError, ValueError) as error:
        said = cause(error.orig if isinstance(error, DBAPIError) and error.orig else error)
        if re.search(r"interrupted|time(d )?out|execution time", said, re.IGNORECASE):
            raise LookupFailed("timeout", "the database did not answer in time") from None
        denied = re.search(r"authoriz|authenticat|denied|read.?only", said, re.IGNORECASE)
        raise LookupFailed("denied" if denied else "error", said) from None


def _engine(database: str, context: Context) -> Engine:
    if database.startswith(_SQLITE):
        path = Path(database.removeprefix(_SQLITE))
        return create_engine(
            "sqlite://", creator=lambda: _sqlite(path, context), poolclass=NullPool
        )
    url = make_url(database)
    driver, extra = _DRIVERS[url.get_backend_name()]
    seconds = math.ceil(context.seconds_left)
    timeouts = ["connect_timeout", "read_timeout"] if extra == "mysql" else ["connect_timeout"]
    try:
        return create_engine(
            url.set(drivername=driver),
            poolclass=NullPool,
            connect_args=dict.fromkeys(timeouts, seconds),
        )
    except ImportError:
        remedy = f"Install OpsLens with its {extra} extra."
        raise LookupFailed("error", "its database driver is not installed", remedy) from None


def _sqlite(path: Path, context: Context) -> sqlite3.Connection:
    """`mode=ro` stops writes to the file, and never creates it; the authorizer stops the rest."""

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        # Opening json_each or a full-text table asks for these, and changes nothing.
        harmless = action == sqlite3.SQLITE_PRAGMA or table == "sqlite_master"
        return sqlite3.SQLITE_OK if action in _SQLITE_READS or harmless else sqlite3.SQLITE_DENY

    uri = f"{path.as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, timeout=context.seconds_left * 0.8)
    connection.set_authorizer(authorize)
    connection.set_progress_handler(lambda: context.expired, 10_000)
    return connection


def _guards(dialect: str, context: Context) -> list[str]:
    if dialect == "sqlite":
        return []
    if dialect == "postgresql":
        limit = math.ceil(context.seconds_left * 1000)
        return ["SET TRANSACTION READ ONLY", f"SET LOCAL statement_timeout = {limit}"]
    return ["START TRANSACTION READ ONLY"]


def _scalar(value: object) -> Scalar:
    if isinstance(value, bytes | memoryview):
        return f"({len(value)} bytes)"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)
