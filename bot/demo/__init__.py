"""`opslens demo`: the real bot, the sandbox's Slack and a sample estate, behind a chat page."""
