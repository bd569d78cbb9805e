"""A Trace as JSON, terminal text or Slack blocks. No I/O."""
