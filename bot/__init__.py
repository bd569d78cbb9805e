"""OpsLens: a read-only operations bot that shows its evidence."""
