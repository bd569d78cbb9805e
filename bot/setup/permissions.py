"""The least access that the configured sources need."""

import json

from config.settings import Settings
from tools import cloud, lookup, queue

AUTHORIZED_KEY = 'restrict,command="opslens probe" ssh-ed25519 AAAA… opslens'


def sections(settings: Settings) -> list[str]:
    """Made from the same lists that the clients enforce."""
    found = []
    if policy := cloud.iam_policy(settings):
        found.append(f"# AWS IAM policy\n{json.dumps(policy, indent=2)}")
    for table, rules in (
        ("queues", queue.redis_acl(settings)),
        ("lookups", lookup.redis_acl(settings)),
    ):
        found += [f"# Redis ACL for [{table}.{name}]\n{rule}" for name, rule in rules.items()]
    if over_ssh := [name for name, host in settings.hosts.items() if host.ssh]:
        found.append(f"# authorized_keys on {', '.join(over_ssh)}\n{AUTHORIZED_KEY}")
    return found
