"""The `[audit]` table."""

from config.table import Table


class Audit(Table):
    pass
