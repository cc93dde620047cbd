"""Export of a step sequence as a handout in plain text, Markdown or LaTeX."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from nnviz.i18n import _
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.latex import build_latex_document, escape_latex, to_latex
from nnviz.notation.notations import THETA, Notation
from nnviz.notation.number_format import format_number, format_number_markup
from nnviz.notation.symbols import Quantity
from nnviz.presets import get_display_title
from nnviz.steps.parameters import build_parameter_items
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import FormulaItem, Line, Matrix, Step, Value, describe_active_mistakes, elide_indices

FORMATS = ("text", "markdown", "latex")
MAX_WORKED_EXAMPLES = 8  # for a larger m, only the first example is included
_MAX_ROWS, _MAX_COLUMNS = 10, 6  # larger matrices are elided
_ELIDED_SIZE = 5
_MAX_COLUMNS_PER_LINE = 13


class _Section(NamedTuple):
    """A heading, a paragraph, and groups of lines. No page break occurs within a group."""

    level: int  # 0 for the title, 1 for an example, 2 for a step
    heading: str
    paragraph: str
    groups: Iterable[Sequence[Line]] = ()


def _build_introduction(step_sequence: StepSequence) -> _Section:
    project, network = step_sequence.project, step_sequence.project.network
    title, notation = _("Backpropagation"), step_sequence.notation
    sentences = [
        _(
            "A {sizes} network, with @example_count = {m}, @learning_rate = {alpha} and "
            "@regularization = {lam}."
        ).format(
            sizes=network.architecture.summary,
            m=project.data.m,
            alpha=format_number(get_course_value(project, "alpha", notation)),
            lam=format_number(get_course_value(project, "lam", notation)),
        ),
        _("Numbers are rounded where shown, but not in the calculation.")
        if notation.has_bias_vector
        else _(
            "Column 0 of each Θ is the bias. Numbers are rounded where shown, but not in the calculation."
        ),
        describe_active_mistakes(project, *MISTAKES),
    ]
    thetas: list[list[Line]] = [
        [[t"{item.name} = ", Matrix(item.values, "")]]
        for l, theta in network.theta.items()
        for item in build_parameter_items(notation, Quantity.WEIGHT, l, theta)
    ]
    heading = (
        _("{heading}: {title}").format(heading=title, title=get_display_title(project))
        if project.title
        else title
    )
    return _Section(0, heading, " ".join(sentences).strip(), thetas)


def _get_heading(step: Step) -> str:
    """Return the heading of `step`. Per-unit z and a steps alternate, so they share one."""
    is_alternating = (
        step.step_key.kind in (StepKind.WEIGHTED_INPUT, StepKind.ACTIVATION) and step.step_key.j is not None
    )
    return _("Weigh, add and activate") if is_alternating else step.title


def _generate_sections(step_sequence: StepSequence, examples: Sequence[int]) -> Iterator[_Section]:
    seen_explanations: set[str] = set()

    def generate_step_sections(indices: range) -> Iterator[_Section]:
        """Yield one section per run of steps with the same heading, omitting repeated explanations.

        The explanations precede the lines, so each step is built twice and none is stored.
        """
        start = indices.start
        for heading_number, (title, run) in enumerate(
            groupby(map(step_sequence.__getitem__, indices), _get_heading), 1
        ):
            explanation_counts = Counter(step.explanation for step in run)
            explanations = [
                explanation for explanation in explanation_counts if explanation not in seen_explanations
            ]
            seen_explanations.update(explanations)
            run_steps = map(step_sequence.__getitem__, range(start, start + explanation_counts.total()))
            groups = ([[step.formula], *chain(*map(_split_wide_line, step.lines))] for step in run_steps)
            yield _Section(2, f"{heading_number}. {title}", " ".join(explanations), groups)
            start += explanation_counts.total()

    yield _build_introduction(step_sequence)
    for example in examples:
        trace, steps_per_example = step_sequence.get_trace(example), len(step_sequence.example_keys)
        assert trace.y is not None
        transpose = "" if step_sequence.notation.is_source_index_first else "^{T}"
        example_line: Line = [
            t"{Quantity.INPUT}{transpose} = ",
            Matrix(trace.get_activations(1).T, ""),
            t",\u2003{Quantity.TARGET}{transpose} = ",
            Matrix(trace.y.T, ""),
        ]
        heading = _("Example {number} of {m}").format(number=example + 1, m=step_sequence.m)
        yield _Section(1, heading, "", [[example_line]])
        yield from generate_step_sections(
            range(example * steps_per_example, (example + 1) * steps_per_example)
        )
    summary = _(
        "The other examples go the same way, and @accumulator now holds the shares of all {m}."
    ).format(m=step_sequence.m)
    yield _Section(1, _("After the last example"), summary * (len(examples) < step_sequence.m))
    yield from generate_step_sections(range(step_sequence.example_step_count, len(step_sequence)))


def _select_visible_indices(count: int, max_count: int) -> list[int | None]:
    return elide_indices(count, max_count if count <= max_count else _ELIDED_SIZE)


def _split_wide_line(line: Line) -> list[Line]:
    """Split `line` at its last equals sign if it exceeds `_MAX_COLUMNS_PER_LINE` matrix columns."""
    columns = sum(
        len(_select_visible_indices(item.values.shape[1], _MAX_COLUMNS))
        for item in line
        if isinstance(item, Matrix)
    )
    return [line] if columns <= _MAX_COLUMNS_PER_LINE else [line[:-2], line[-2:]]


def _get_visible_cells(matrix: Matrix) -> list[list[float | str]]:
    values = matrix.values
    rows, columns = (
        _select_visible_indices(len(values), _MAX_ROWS),
        _select_visible_indices(values.shape[1], _MAX_COLUMNS),
    )
    return [["⋮" if r is None else "⋯" if c is None else values[r, c] for c in columns] for r in rows]


def _find_strikethrough_row(matrix: Matrix) -> int | None:
    """Return the index of the struck-through row among the visible rows, or None."""
    return (
        None
        if matrix.dropped_row is None
        else _select_visible_indices(len(matrix.values), _MAX_ROWS).index(matrix.dropped_row)
    )


def _format_text_item(item: FormulaItem, notation: Notation) -> list[str]:
    if not isinstance(item, Matrix):
        return [
            notation.format_text(item.markup if isinstance(item, Value) else item).replace("\u2003", "   ")
        ]
    cells = [
        [cell if isinstance(cell, str) else format_number(cell) for cell in row]
        for row in _get_visible_cells(item)
    ]
    if (strikethrough_row := _find_strikethrough_row(item)) is not None:
        cells[strikethrough_row][0] = f"✗ {cells[strikethrough_row][0]}"
    widths = [max(map(len, column)) for column in zip(*cells)]
    brackets = ["[]"] if len(cells) == 1 else ["⎡⎤", *["⎢⎥"] * (len(cells) - 2), "⎣⎦"]
    return [
        "  ".join(map(str.rjust, row, widths)).join(bracket_pair)
        for row, bracket_pair in zip(cells, brackets)
    ]


def _format_text_line(line: Line, notation: Notation) -> str:
    boxes = [_format_text_item(item, notation) for item in line]
    height = max(map(len, boxes))
    rows = [""] * height
    for box in boxes:
        top = (height - 1) // 2 - (len(box) - 1) // 2
        for r in range(height):
            rows[r] += box[r - top] if 0 <= r - top < len(box) else " " * len(box[0])
    return "\n".join(f"    {row}".rstrip() for row in rows)


def _format_text_section(section: _Section, notation: Notation) -> Iterable[str]:
    width = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in section.heading)
    yield section.heading + ("" if section.level == 2 else "\n" + "=-"[section.level] * width)
    yield textwrap.fill(section.paragraph, 100)
    yield from (_format_text_line(line, notation) for group in section.groups for line in group)


def _format_latex_item(item: FormulaItem, notation: Notation) -> str:
    if not isinstance(item, Matrix):
        return notation.format_latex(item.markup if isinstance(item, Value) else item)
    rows = [
        " & ".join(to_latex(c if isinstance(c, str) else format_number_markup(c)) for c in row)
        for row in _get_visible_cells(item)
    ]
    if (strikethrough_row := _find_strikethrough_row(item)) is not None:
        rows[strikethrough_row] = rf"\cancel{{{rows[strikethrough_row]}}}"
    matrix = r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
    height, width = item.values.shape
    caption = [notation.format_latex(item.name)] * bool(item.name)
    if item.name or height > _MAX_ROWS or width > _MAX_COLUMNS:
        caption.append(rf"\mathstrut {height} \times {width}")
    stacked = r" \\ ".join(caption)
    return rf"\underset{{\substack{{{stacked}}}}}{{{matrix}}}" if caption else matrix


def _format_latex_line(line: Line, notation: Notation) -> str:
    """Return `line` as LaTeX, with enlarged parentheses if it contains a matrix."""
    large_parentheses = (
        {"(": r"\Biggl(", ")": r"\Biggr)"} if any(isinstance(item, Matrix) for item in line) else {}
    )
    return "".join(
        large_parentheses[i]
        if isinstance(i, str) and i in large_parentheses
        else _format_latex_item(i, notation)
        for i in line
    )


def _format_markdown_section(section: _Section, notation: Notation) -> Iterable[str]:
    def escape_markdown(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>$&#|~])", r"\\\1", " ".join(text.split()))

    yield "#" * (section.level + 1) + " " + escape_markdown(section.heading)
    yield escape_markdown(section.paragraph)
    yield from (f"$$\n{_format_latex_line(line, notation)}\n$$" for group in section.groups for line in group)


def _format_latex_section(section: _Section, notation: Notation) -> Iterable[str]:
    yield ("\\handout", "\\example", "\\step")[section.level] + "".join(
        f"{{{escape_latex(text)}}}" for text in (section.heading, section.paragraph)
    )
    for group in section.groups:
        yield (
            "\\together{"
            + "%\n  ".join(rf"\fitted{{{_format_latex_line(line, notation)}}}" for line in group)
            + "}"
        )


_PREAMBLE = r"""\usepackage[a4paper, margin=2cm]{geometry}
\usepackage{amsmath,graphicx,color}
\definecolor{accent}{rgb}{0.12,0.33,0.62}
\definecolor{muted}{gray}{0.35}
\setlength{\parindent}{0pt}
\raggedbottom
\newcommand{\words}[1]{\ifx\relax#1\relax\else{\interlinepenalty10000 #1\par}\nopagebreak\fi}
\newcommand{\handout}[2]{{\raggedright\LARGE\bfseries #1\par}\medskip\words{#2}}
\newcommand{\example}[2]{\par\bigskip\bigskip\textcolor{accent}{\Large\bfseries #1}\par\nopagebreak
  \vskip3pt\hrule\nopagebreak\smallskip\words{#2}}
\newcommand{\step}[2]{\par\medskip\raggedright\textbf{#1}%
  \ifx\relax#2\relax\else\quad\textcolor{muted}{\small #2}\fi\interlinepenalty10000\par\nopagebreak}
\newcommand{\together}[1]{\vbox{#1\vskip3pt}}
\newcommand{\fitted}[1]{\vskip6pt\hbox{\hskip2em\sbox0{$\displaystyle #1$}%
  \ifdim\wd0>0.95\linewidth\resizebox{0.95\linewidth}{!}{\usebox0}\else\usebox0\fi}}
\newcommand{\cancel}[1]{\sbox2{$#1$}\rlap{\rule[0.55ex]{\wd2}{0.6pt}}\usebox2}
"""


def stream_worked_example(
    step_sequence: StepSequence,
    output_format: str = "text",
    example: int | None = None,
    notation: Notation = THETA,
) -> Iterator[str]:
    """Yield the handout in chunks, for the zero-based index `example`.

    If `example` is None, include all examples when m <= `MAX_WORKED_EXAMPLES`, otherwise only the first.
    """
    examples = (
        [example]
        if example is not None
        else range(step_sequence.m if step_sequence.m <= MAX_WORKED_EXAMPLES else 1)
    )
    format_section = {
        "text": _format_text_section,
        "markdown": _format_markdown_section,
        "latex": _format_latex_section,
    }[output_format]
    sections = _generate_sections(step_sequence, examples)
    prologue, epilogue = "\n\n".join(filter(None, format_section(next(sections), notation))), "\n"
    if output_format == "latex":  # the prologue's title and translated text determine the font package
        epilogue = "\n\\end{document}\n"
        prologue = build_latex_document(prologue, "article", _PREAMBLE).removesuffix(epilogue)
    yield prologue
    yield from (f"\n\n{text}" for section in sections for text in format_section(section, notation) if text)
    yield epilogue


def format_worked_example(
    step_sequence: StepSequence,
    output_format: str = "text",
    example: int | None = None,
    notation: Notation = THETA,
) -> str:
    """Return the output of `stream_worked_example` as one string."""
    return "".join(stream_worked_example(step_sequence, output_format, example, notation))
