"""A read-only site over the audit log. Server-rendered, with no script."""
