"""Queries to a Prometheus server."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tools import http
from tools.observation import CheckFailed

REPLY_BYTES = 8 << 20


class Sample(NamedTuple):
    labels: Mapping[str, str]
    """The metric's name, where it has one, is the label `__name__`."""
    value: float


def quoted(text: str) -> str:
    """`text` as a PromQL string, quotes included."""
    return json.dumps(text, ensure_ascii=False)


def query(
    url: str, promql: str, seconds: float, headers: Mapping[str, str] | None = None
) -> list[Sample]:
    """Raises CheckFailed."""
    kind, result = _evaluate(url, promql, seconds, headers)
    if kind == "scalar":
        return [Sample({}, float(result[1]))]
    if kind != "vector":
        raise CheckFailed("error", f"the query gives a {kind}, not an instant vector")
    return [Sample(item["metric"], float(item["value"][1])) for item in result if "value" in item]


def history(
    url: str, promql: str, seconds: float, headers: Mapping[str, str] | None = None
) -> list[tuple[Mapping[str, str], list[tuple[datetime, float]]]]:
    """The labels and timed values of each series that a range selector picks."""
    _, result = _evaluate(url, promql, seconds, headers)
    return [
        (item["metric"], [(datetime.fromtimestamp(at, UTC), float(v)) for at, v in item["values"]])
        for item in result
    ]


def _evaluate(
    url: str, promql: str, seconds: float, headers: Mapping[str, str] | None
) -> tuple[str, Any]:
    params = urlencode({"query": promql, "timeout": f"{seconds:.3f}"})
    address = f"{url.rstrip('/')}/api/v1/query?{params}"
    response = http.get(address, seconds, limit=REPLY_BYTES, headers=headers)
    try:
        body = json.loads(response.body)
        if body["status"] != "success":
            raise CheckFailed("error", f"Prometheus answered: {body['error']}")
        return body["data"]["resultType"], body["data"]["result"]
    except (ValueError, LookupError, TypeError):
        response.checked()
        raise CheckFailed("error", "its reply was not from Prometheus") from None
