"""Reading the text files that an operator writes."""

from pathlib import Path

from config.errors import SetupError


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ending."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise SetupError(f"{path}: not UTF-8 text. Save it with the encoding UTF-8.")
    return text
