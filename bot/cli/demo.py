"""`opslens demo`."""


def demo() -> None:
    """Try OpsLens on a sample estate, in a local chat page."""
