"""A small team's runbooks, model-written."""

RUNBOOKS = {
    "disk-full.md": """\
---
title: Disk full
updated: 2026-03-01
---
Use this when a filesystem is above 90%.

## Steps
1. Find the largest directories with `du -xh`.
2. If logs are the cause, see [log cleanup](ops/log-cleanup.md).
3. Never delete files under /var/lib/postgresql.
""",
    "ops/log-cleanup.md": """\
# Log cleanup
Last updated: 4 May 2026

Run `journalctl --vacuum-size=500M`. If space is still short, go back to [the runbook](../disk-full.md).
""",
    "certs.md": """\
# Certificates

## Rotating the API certificate
```sh
# on the bastion
certctl renew api
```
Then reload the gateway.

## Revoking a certificate
Ask the security team in #security.
""",
    "retention.md": "# Log retention\nUpdated: 2026-01-10\n\nApplication logs are kept for 30 days.\n",
    "compliance.txt": "Compliance notes\n\nDate: 2025-06-02\n\nWe retain application logs for 90 days.\n",
    "failover-old.md": """\
# Database failover with repmgr
> Superseded by [the Patroni guide](patroni.md).

Run `repmgr standby promote`.
""",
    "patroni.md": "# Patroni\nThis supersedes failover-old.md.\n\nRun `patronictl switchover`.\n",
    "escalation.md": "# Escalation\nPage the secondary after 15 minutes. Take a full note of it.\n",
}
