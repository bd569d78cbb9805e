"""Stage 3: one module for each way in which an answer can go wrong, and their helpers."""
