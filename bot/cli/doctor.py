"""`opslens doctor`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import common
from config.environment import Environment
from config.settings import Settings

AUTHORIZED_KEY = 'restrict,command="opslens probe" ssh-ed25519 AAAA… opslens'
SHORT_KEY = 16


def doctor(
    context: typer.Context,
    permissions: Annotated[
        bool, typer.Option("--permissions", help="Print the least access that the sources need.")
    ] = False,
    config: common.ConfigOption = None,
) -> None:
    """Check the settings, and say which tools they give."""

    async def main() -> None:
        from tools.registry import build_tools

        settings, env = common.load(context, config)
        if permissions:
            print("\n\n".join(_permissions(settings)) or "No configured source needs a permission.")
            return
        print("The settings are valid. No source was contacted. The tools are:")
        for name, tool in build_tools(settings).items():
            print(f"  {name}: {tool.spec.summary}")
        for key, path in _paths(settings):
            if not path.exists():
                print(f"{key}: there is no {path} on this machine.")
        print(_audit(settings, env))

    common.run(main())


def _audit(settings: Settings, env: Environment) -> str:
    from bot.store.seals import key_id

    days = settings.audit.retention_days
    kept = f"The audit log is kept for {f'{days:g} days' if days else 'ever'}."
    make = "`openssl rand -hex 32` makes one"
    if not env.audit_key:
        return (
            f"{kept} OPSLENS_AUDIT_KEY is not set, so whoever can write to Redis can rewrite the "
            "log and rebuild its chain, and `audit verify` will pass. Only Slack or an earlier "
            f"export would show it. Give every process the same key: {make}."
        )
    sealed = f"{kept} It is sealed with key {key_id(env.audit_key)}."
    if len(env.audit_key) < SHORT_KEY:
        return f"{sealed} OPSLENS_AUDIT_KEY is short enough to guess from one entry: {make}."
    return sealed


def _paths(settings: Settings) -> Iterator[tuple[str, Path]]:
    yield from (("docs.paths", path) for path in settings.docs.paths)
    for name, service in settings.services.items():
        if service.log and not service.hosts:
            yield f"services.{name}.log", service.log
    for name, lookup in settings.lookups.items():
        if lookup.database and lookup.database.startswith("sqlite:///"):
            yield f"lookups.{name}.database", Path(lookup.database.removeprefix("sqlite:///"))


def _permissions(settings: Settings) -> list[str]:
    """Made from the same lists that the clients enforce."""
    from tools import cloud, lookup, queue

    sections = []
    if policy := cloud.iam_policy(settings):
        sections.append(f"# AWS IAM policy\n{json.dumps(policy, indent=2)}")
    for table, rules in (
        ("queues", queue.redis_acl(settings)),
        ("lookups", lookup.redis_acl(settings)),
    ):
        sections += [f"# Redis ACL for [{table}.{name}]\n{rule}" for name, rule in rules.items()]
    if over_ssh := [name for name, host in settings.hosts.items() if host.ssh]:
        sections.append(f"# authorized_keys on {', '.join(over_ssh)}\n{AUTHORIZED_KEY}")
    return sections
