"""A model's Markdown as plain text. Models ignore requests for any other markup."""

import re

_CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.DOTALL)
_HELD = "\x00"
_RULES = tuple(
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^ {0,3}#{1,6} +(.*[^\s:]):? *$", r"\1:"),
        (r"^(?=.*--)[-|: ]+$\n?", ""),  # a rule, or the line under a table's heading
        (r"^ *[-*+] +", "• "),
        (r"^> ?", ""),
        (r"!?\[([^\[\]\n]*)\]\(([^()\s]+)\)", r"\1 (\2)"),
        # Only where a word begins and ends, so that a glob or a dunder name is left alone.
        (r"(?<![\w/*.])(\*{1,3})(?=[^\s*.])([^*\n]*[^\s*/])\1(?![\w*/])", r"\2"),
    )
)


def plain(text: str) -> str:
    """Code, in a span or a fence, stays exactly as it is. `text` has no control characters."""
    parts = _CODE.split(text)
    prose = _HELD.join(parts[::2])
    for pattern, replacement in _RULES:
        prose = pattern.sub(replacement, prose)
    prose = re.sub(r"(?m)(?:^ *\|.*\| *$\n?)+", _table, prose)
    code = iter(parts[1::2])
    return re.sub(_HELD, lambda _: next(code), re.sub(r"\n{3,}", "\n\n", prose)).strip()


def _table(match: re.Match[str]) -> str:
    """A line for each row, with the headings beside their cells."""
    rows = [[c.strip() for c in line.strip()[1:-1].split("|")] for line in match[0].splitlines()]
    if len(rows) < 2 or _HELD in "".join(rows[0]) or len(set(map(len, rows))) > 1:
        return "".join(f"{', '.join(row)}\n" for row in rows)
    lines = []
    for row in rows[1:]:
        cells = [f"{name} {cell}" for name, cell in zip(rows[0][1:], row[1:], strict=True) if cell]
        lines.append(f"• {row[0]}: {', '.join(cells)}\n")
    return "".join(lines)
