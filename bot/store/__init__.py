"""State in Redis: threads, budgets, the inbox and the audit log."""
