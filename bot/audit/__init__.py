"""Reading the audit log: search, verify, replay, export, and the site."""
