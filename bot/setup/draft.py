"""A commented `opslens.toml`.

What only reads this machine is switched on. What would reach an address, an account or a table of
records is written as a comment, for a person to switch on. A line of prose starts with `##`.
"""

import json
import re
from collections.abc import Iterator

from bot.setup.survey import Survey, Table
from config.settings import Settings
from tools.phrases import series

_DEFAULT = Settings()


def draft(found: Survey) -> str:
    parts = (_top, _model, _slack, _disk, _services, _hosts, _cloud, _queues, _lookups, _docs)
    return "\n\n".join("\n".join(part(found)) for part in parts) + "\n"


def _quoted(value: object) -> str:
    """A JSON string is a TOML string. `${` would be read as a variable."""
    text = "".join(c if c.isprintable() else "?" for c in str(value)).replace("${", "?{")
    return json.dumps(text, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quoted(name)


def _list(values: list[str]) -> str:
    return f"[{', '.join(map(_quoted, values))}]"


def _top(found: Survey) -> Iterator[str]:
    yield f"## OpsLens settings, from what `opslens init` found on {_quoted(found.name)}."
    yield '## To use a line that starts with one "#", remove that. Then run `opslens doctor`.'
    yield "## Secrets go in .env, and any string here may say ${NAME} to take one from there."
    yield "## Relative paths start at this file's folder.\n"
    yield f"timezone = {_quoted(found.timezone)}  # for times in answers"
    if found.host_root:
        yield f"host_root = {_quoted(found.host_root)}  # measure the host, not this container"


def _model(found: Survey) -> Iterator[str]:
    yield "## Without a model, rules answer. For one, set OPENAI_API_KEY or OPENAI_BASE_URL."
    for program in sorted(found.listening.keys() & {"ollama", "llama-server", "vllm"}):
        yield f"## Found {program}: OPENAI_BASE_URL=http://{found.listening[program]}/v1"
    yield f"# [model]\n# name = {_quoted(_DEFAULT.model.name)}"
    yield '# protocol = "auto"  # responses | chat | json | text\n'
    yield "# [budget]"
    yield from (f"# {name} = {value:_.0f}" for name, value in _DEFAULT.budget)


def _slack(found: Survey) -> Iterator[str]:
    yield "## With no channel listed, the bot answers wherever it is invited."
    yield "# [slack.channels.C0123]"
    yield '# tools = ["disk", "service"]  # default: all'
    yield "# triage_alerts = true"


def _disk(found: Survey) -> Iterator[str]:
    if found.mounts:
        yield f"## Found filesystems at {series([_quoted(mount) for mount in found.mounts], 6)}."
    yield f"[disk]\nwarn_percent = {_DEFAULT.disk.warn_percent:g}"
    yield '# paths = ["/var", "/srv"]  # where sizes may be listed; default: anywhere'


def _services(found: Survey) -> Iterator[str]:
    yield "## Any unit or process is found by name. Slack shows the logs only of those listed here."
    for name, service in found.services.items():
        yield f"[services.{_key(name)}]"
        for key, value in service.model_dump(exclude_defaults=True).items():
            yield f"{key} = {_quoted(value)}"
        if name in found.listening:
            yield f"# address = {_quoted(found.listening[name])}  # where it listens"
        yield ""
    yield '# [services.my-app]\n# unit = "my-app.service"  # or: process = "gunicorn"'
    yield '# url = "https://my-app.internal/health"'
    yield '# log = "/var/log/my-app.log"  # default: the unit\'s journal'


def _hosts(found: Survey) -> Iterator[str]:
    yield "## Other machines."
    yield '# [hosts.web-2]\n# node_exporter = "http://web-2:9100"  # or: ssh = "opslens@web-2"\n'
    address = found.listening.get("prometheus")
    yield f"## {'Found Prometheus. It' if address else 'Prometheus'} lists its own hosts."
    yield f'# [prometheus]\n# url = "http://{address or "prometheus:9090"}"'


def _cloud(found: Survey) -> Iterator[str]:
    known = "Found an AWS region. " if found.regions else ""
    yield f"## {known}`opslens doctor --permissions` prints the IAM policy for this table."
    yield f"# [cloud]\n# regions = {_list(found.regions or ['us-west-2'])}"


def _queues(found: Survey) -> Iterator[str]:
    address = found.listening.get("redis-server") or found.listening.get("valkey-server")
    kind = next((k for k in ("celery", "sidekiq") if k in found.services), "rq")
    yield f"## {'Found a Redis. ' if address else ''}Name each table after its job queue."
    yield "# [queues.default]"
    yield f'# kind = "{kind}"  # rq | celery | sidekiq | bullmq | dramatiq | stream | list | sqs'
    yield f'# url = "redis://{address or "jobs.internal:6379"}/0"'


def _lookups(found: Survey) -> Iterator[str]:
    known = "Found these SQLite tables. " if found.tables else ""
    yield f"## {known}Anyone who may ask the bot can read what a lookup selects."
    tables: dict[str, Table] = {}
    for table in found.tables:
        tables.setdefault(re.sub(r"(?<=\w[^siue])s$", "", table.name), table)
    for name, table in tables.items():
        columns = [f'"{column}"' for column in table.columns]
        yield f"# [lookups.{name}]\n# database = {_quoted(f'sqlite:///{table.file.name}')}"
        select = f'select {", ".join(columns)} from "{table.name}"'
        yield f"# sql = '{select} where {columns[0]} = :id'"
    if not tables:
        yield '# [lookups.order]\n# database = "postgresql://opslens:${DB_PASSWORD}@db/shop"'
        yield '# sql = "select id, status, updated_at from orders where id = :id"'


def _docs(found: Survey) -> Iterator[str]:
    yield "## Folders of Markdown or text. Anything in them may be quoted in Slack."
    off = "" if found.runbooks else "# "
    yield f"{off}[docs]\n{off}paths = {_list(found.runbooks or ['runbooks'])}"
