"""Stage 2: what the steps of a thread established, and of which things."""
