"""The loop, and the supervisor that alone acts."""
