"""The three signs of a service's state: its unit, its processes and its health URL."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from tools.base import Context
from tools.hosts.base import Process, Unit
from tools.observation import Fact, facts
from tools.phrases import cause, count, series


@dataclass(frozen=True)
class Sign:
    source: str
    text: str
    """A clause, such as "unit api.service is active"."""
    good: bool
    facts: list[Fact] = field(default_factory=list)


def unit_sign(unit: Unit, host: str, context: Context) -> Sign:
    looping = unit.sub.startswith("auto-restart")
    state = "restarting repeatedly" if looping else unit.active
    text = f"unit {unit.name} on {host} is {state} ({unit.sub})"
    if unit.since and not looping:
        text += f" since {context.clock(unit.since)}"
    if unit.restarts:
        text += f", with {count(unit.restarts, 'restart')}"
    if unit.result not in {"", "success"}:
        text += f", last result {unit.result}"
        text += f" (status {unit.exit_status})" if unit.exit_status else ""
    known = facts(unit.name, state=unit.active, detail=unit.sub, restarts=unit.restarts)
    return Sign(f"systemd on {host}", text, unit.active == "active", known)


def named(processes: list[Process], name: str) -> list[Process]:
    return [p for p in processes if name.lower() in map(str.lower, p.names)]


def similar_names(processes: list[Process], name: str) -> list[str]:
    """redis-server for redis, sshd for ssh, python3 for python."""
    pattern = re.compile(rf"{re.escape(name)}(d|[\d.]+|-\w+)", re.IGNORECASE)
    return sorted({known for p in processes for known in p.names if pattern.fullmatch(known)})


def process_sign(name: str, processes: list[Process], host: str, context: Context) -> Sign:
    source = f"processes on {host}"
    matching = sorted(named(processes, name), key=lambda p: p.started)
    live = [p for p in matching if not p.stopped]
    known = facts(name, processes=len(matching), running=bool(live))
    if not matching:
        return Sign(source, f"no process named {name} is running on {host}", False, known)
    pids = series([str(p.pid) for p in live or matching], 3)
    if not live:
        return Sign(source, f"process {name} on {host} is suspended (pid {pids})", False, known)
    since = context.clock(live[0].started)
    text = f"process {name} is running on {host} (pid {pids}, since {since})"
    return Sign(source, text, True, known)


def url_sign(name: str, url: str, context: Context) -> Sign:
    """One GET. Redirects are not followed, and the body is not read."""
    import urllib3

    parts = urlsplit(url)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    login = parts.username and unquote(f"{parts.username}:{parts.password or ''}")
    seconds = min(context.seconds_left * 0.8, 5)
    try:
        with urllib3.PoolManager() as pool:
            response = pool.request(
                "GET",
                url,
                headers=urllib3.make_headers(user_agent="OpsLens", basic_auth=login),
                retries=False,
                redirect=False,
                preload_content=False,
                timeout=urllib3.Timeout(total=seconds),
            )
            response.close()
    except urllib3.exceptions.HTTPError as error:
        reason = error.__cause__ or error
        why = f"timed out after {seconds:.1f} s" if isinstance(reason, TimeoutError) else None
        text = f"its health URL did not answer ({why or cause(reason)})"
        return Sign(f"GET {shown}", text, False, facts(name, answered=False))
    text = f"its health URL answered HTTP {response.status}"
    if 300 <= response.status < 400:
        text += ", a redirect, which was not followed"
    good = 200 <= response.status < 300
    return Sign(f"GET {shown}", text, good, facts(name, http_status=response.status))
