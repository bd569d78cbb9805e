"""Read-only tools. They hold the domain knowledge: arithmetic, thresholds, what to try next."""
