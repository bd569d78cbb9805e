"""Stage 1: text as tokens and clauses. Findings and answers are read by the same rules."""
