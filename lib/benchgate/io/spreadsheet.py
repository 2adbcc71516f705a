"""Users' text in delimited files."""

import re


def spreadsheet_text(text: str) -> str:
    """One line that a spreadsheet shows as text and never runs as a formula."""
    line = re.sub(r"[\t\r\n]+", " ", text)
    return f"'{line}" if line.lstrip(' "').startswith(("=", "+", "-", "@")) else line
