"""A local Slack on loopback, for trying and testing the real bot."""
