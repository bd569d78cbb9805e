"""Settings and environment: parsed once, frozen, and passed down."""
