"""Text, formulas and matrices as HTML that needs no script, style sheet or TeX filter."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

import numpy as np

from nnviz.notation.markup import Fraction, Nodes, parse_markup
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Expression
from nnviz.steps.step import FormulaItem, Line, Matrix, Value

_INVALID_XML_CHARACTERS = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_INLINE_STYLE = "display:inline-block;vertical-align:middle;text-align:center"
_BRACKET_STYLE = "border-left:1px solid;border-right:1px solid;border-radius:6px"


def escape_text(text: str) -> str:
    """Escape the plain `text` for HTML, and replace the characters that XML forbids."""
    return escape(_INVALID_XML_CHARACTERS.sub("\ufffd", text))


def format_expression(expression: Expression) -> str:
    return _format_markup(get_notation().format_markup(expression))


@lru_cache(maxsize=1024)
def _format_markup(markup: str) -> str:
    return _format_nodes(parse_markup(markup))


def _format_nodes(nodes: Nodes) -> str:
    parts = []
    for node in nodes:
        if isinstance(node, Fraction):
            numerator, denominator = map(_format_nodes, node)
            parts.append(
                f'<span style="{_INLINE_STYLE}">{numerator}'
                f'<span style="display:block;border-top:1px solid">{denominator}</span></span>'
            )
            continue
        text = escape_text(node.text)
        parts.append(f"<i>{text}</i>" if len(text) == 1 and text.isascii() and text.isalpha() else text)
        parts += [
            f"<{tag}>{_format_nodes(script)}</{tag}>"
            for tag, script in (("sub", node.subscript), ("sup", node.superscript))
            if script
        ]
    return "".join(parts)


def format_grid(rows: Iterable[Iterable[str]]) -> str:
    """Return an inline matrix of the HTML cells in `rows`."""
    body = "".join(
        "<tr>"
        + "".join(f'<td style="padding:1px 6px;text-align:right">{cell}</td>' for cell in row)
        + "</tr>"
        for row in rows
    )
    style = f"display:inline-table;vertical-align:middle;border-collapse:separate;{_BRACKET_STYLE}"
    return f'<table style="{style}">{body}</table>'


def _format_item(item: FormulaItem) -> str:
    if isinstance(item, Matrix):
        return format_grid(map(format_number, row) for row in np.asarray(item.values).tolist())
    return _format_markup(item.markup) if isinstance(item, Value) else format_expression(item)


def format_line(line: Line) -> str:
    return format_block("".join(map(_format_item, line)))


def format_block(content: str) -> str:
    return f'<div style="margin:0.5em 0">{content}</div>'
