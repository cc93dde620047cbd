"""Conversion of markup and plain text to LaTeX."""

import re
import unicodedata

from nnviz.notation.markup import SUBSCRIPTS, SUPERSCRIPTS, Atom, Fraction, Nodes, parse_markup

LATEX_SYMBOLS = {
    "Θ": r"\Theta", "Δ": r"\Delta", "δ": r"\delta", "θ": r"\theta", "α": r"\alpha", "λ": r"\lambda",
    "ε": r"\varepsilon", "π": r"\pi", "Σ": r"\sum", "∂": r"\partial", "·": r"\cdot", "×": r"\times",
    "⊙": r"\odot", "←": r"\leftarrow", "→": r"\rightarrow", "⋯": r"\cdots", "⋮": r"\vdots", "≥": r"\geq",
    "∧": r"\wedge", "∨": r"\vee", "¬": r"\neg", "⊕": r"\oplus", "√": r"\surd", "…": r"\ldots", "−": "-",
    "′": "'", "✂": r"\times", "\u2003": r"\quad", "≤": r"\leq", "≈": r"\approx", "∞": r"\infty",
    "✓": r"\surd", "✗": r"\times", "Ω": r"\Omega", "∇": r"\nabla", "ŷ": r"\hat{y}",
    "ℒ": r"\mathcal{L}", "∗": r"\ast", "⌊": r"\lfloor", "⌋": r"\rfloor", "≠": r"\neq",
} | {c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "βγζηικμνξρστυφχψω"}  # fmt: skip


_FUNCTION_NAMES = ("ln", "exp", "tanh", "max", "sign", "avg", "sin")


def to_latex(markup: str) -> str:
    def format_nodes(nodes: Nodes) -> str:
        return "".join(map(format_node, nodes))

    def format_node(node: Atom | Fraction) -> str:
        if isinstance(node, Fraction):
            return rf"\frac{{{format_nodes(node.numerator)}}}{{{format_nodes(node.denominator)}}}"
        base = LATEX_SYMBOLS.get(node.text, node.text)
        if node.text.isalpha() and len(node.text) > 1:
            base = "\\" + f"{'operatorname' if node.text in _FUNCTION_NAMES else 'mathrm'}{{{base}}}"
        scripts = "".join(
            f"{marker}{{{format_nodes(s)}}}"
            for marker, s in (("_", node.subscript), ("^", node.superscript))
            if s
        )
        return base + (scripts or " " * base.startswith("\\"))

    return format_nodes(parse_markup(markup))


_LATEX_ESCAPES = (
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"-": "-{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}", '"': r"\texttt{\char34}"}
    | {c: f"${command}$" for c, command in LATEX_SYMBOLS.items()}
    | {small: f"$_{{{LATEX_SYMBOLS.get(c, c)}}}$" for c, small in SUBSCRIPTS.items() if c != small}
    | {small: f"$^{{{LATEX_SYMBOLS.get(c, c)}}}$" for c, small in SUPERSCRIPTS.items()}
)


def escape_latex(text: str) -> str:
    """Escape `text`, which may be user input, so that LaTeX prints it literally."""
    return "".join(_LATEX_ESCAPES.get(c, c if c.isprintable() else " ") for c in text)


def build_latex_document(body: str, document_class: str, preamble: str) -> str:
    """Return a complete LaTeX document. It requires XeLaTeX if `body` contains non-Latin characters."""
    font_package = ""
    if re.search("[\u3000-\u9fff\uff00-\uffef]", body):
        font_package = "\\usepackage[scheme=plain]{ctex} % compile with xelatex\n"
    elif re.search("[^\0-\u017f\u2010-\u2026]", body):
        font_package = (
            "\\usepackage{fontspec} % compile with xelatex, and choose a font that has your letters\n"
        )
    header = f"\\documentclass{{{document_class}}}\n{font_package}{preamble}"
    return f"{header}\\begin{{document}}\n{body}\n\\end{{document}}\n"
