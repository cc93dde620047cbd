"""Escape CSV cells so that a spreadsheet does not evaluate them as formulas."""

import re

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]")


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if `cell` would be a formula. Signed numbers and a single sign are unchanged."""
    is_formula = cell.lstrip().startswith(tuple("=+-@＝＋－＠")) or cell.startswith(("\t", "\r"))
    return "'" + cell if is_formula and not _NUMBER.fullmatch(cell) else cell
