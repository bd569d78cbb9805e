"""Setting up: what `init` finds and writes, and what `doctor` tries."""
