"""Writing cells that a spreadsheet will open."""


def inert(text: str) -> str:
    """Keeps a spreadsheet from reading text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
