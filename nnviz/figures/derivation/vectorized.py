"""The vectorized passes as a listing of formula, shapes and code. One statement shows its matrices."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nnviz.figures.derivation.common import (
    MARGIN,
    MIN_WIDTH,
    ResizableFigure,
    draw_notes,
    list_mistake_notes,
    measure_notes_height,
)
from nnviz.figures.shapes import LEFT, Box, HitRegion, Line, Math, Path, Rect, Shape, Text
from nnviz.figures.step_card import draw_step_card
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.i18n import _
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import Quantity
from nnviz.steps.derivation.options import CODE_LANGUAGES, DerivationOptions
from nnviz.steps.derivation.statement import Statement
from nnviz.steps.derivation.vectorized import VectorizedPasses
from nnviz.steps.step import PHASES, Matrix, Step, StepKey

_CODE_LINE_HEIGHT, _ROW_PADDING, _HEADING_HEIGHT, _CARD_HEIGHT, _COLUMN_GAP = 15, 12, 26, 190, 18
_BATCH_QUANTITIES = (
    Quantity.INPUT,
    Quantity.WEIGHTED_INPUT,
    Quantity.ACTIVATION,
    Quantity.OUTPUT,
    Quantity.TARGET,
)


def format_shapes(statement: Statement) -> str:
    """Return the shapes of the result and the operands, such as "4×2 ← 4×3, 3×2"."""
    result, *operands = (
        "{}×{}".format(*item.values.shape) if isinstance(item, Matrix) else "1×1"
        for item in (statement.result, *(item for item in statement.operands if isinstance(item, Matrix)))
    )
    return f"{result} ← {', '.join(operands)}" if operands else result


def _move_shape_down(shape: Shape, distance: float) -> Shape:
    match shape:
        case Line():
            return shape._replace(y1=shape.y1 + distance, y2=shape.y2 + distance)
        case Path():
            return shape._replace(points=np.add(shape.points, (0, distance)))
        case Box() | HitRegion():
            return shape._replace(rect=shape.rect._replace(y=shape.rect.y + distance))
        case Text() | Math():
            return shape._replace(y=shape.y + distance)
    raise TypeError(f"shape must be a Line, Path, Box, HitRegion, Text or Math, got {type(shape).__name__}.")


class VectorizedFigure:
    def __init__(
        self, passes: VectorizedPasses, options: DerivationOptions, theme: Theme, notation: Notation
    ) -> None:
        self.statements, self.language, self.theme = passes.statements, options.code_language, theme
        self.statement_index = min(options.statement_index, len(self.statements) - 1)
        capitals = {
            quantity: notation.letters[quantity].upper()
            for quantity in _BATCH_QUANTITIES
            if not notation.has_bias_vector or notation.identifiers[quantity].isupper()
        }
        self.notation = replace(notation, letters={**notation.letters, **capitals})
        self.formulas = [self.notation.format_markup(statement.formula) for statement in self.statements]
        self.code_lines = [statement.get_code(self.language).splitlines() for statement in self.statements]
        self.row_heights = [_CODE_LINE_HEIGHT * len(lines) + _ROW_PADDING for lines in self.code_lines]
        self.column_widths = [
            max(typeset_formula(formula, 15).width for formula in self.formulas),
            max(measure_text_width(format_shapes(statement), 11) for statement in self.statements),
            max(measure_text_width(line, 12) for lines in self.code_lines for line in lines),
        ]
        self.natural_width = sum(self.column_widths) + 2 * (MARGIN + _COLUMN_GAP)
        self.m, self.notes = passes.m, list_mistake_notes(passes.project)
        if self.m < passes.project.data.m:
            note = _("These matrices hold only the first {count:,} of {total:,} examples, to limit memory.")
            self.notes.append(note.format(count=self.m, total=passes.project.data.m))

    def create_figure(self) -> ResizableFigure:
        width = max(MIN_WIDTH, self.natural_width)
        description = " ".join(self.code_lines[self.statement_index])
        return ResizableFigure(width, self._measure_height(width), self.draw_shapes, description)

    def _measure_height(self, width: float) -> float:
        return (
            _HEADING_HEIGHT + sum(self.row_heights) + _CARD_HEIGHT + measure_notes_height(self.notes, width)
        )

    def draw_shapes(self, width: float, height: float) -> Iterator[Shape]:
        theme, gap = self.theme, _COLUMN_GAP + min(60, (width - self.natural_width) / 2)
        shapes_x = MARGIN + self.column_widths[0] + gap
        code_x = shapes_x + self.column_widths[1] + gap
        layout_text = (
            _("@example_count = {count:,}, one example in each column")
            if self.notation.has_example_columns
            else _("@example_count = {count:,}, one example in each row")
        )
        headings = layout_text.format(count=self.m), _("shapes")
        for x, heading in zip((MARGIN, shapes_x, code_x), (*headings, CODE_LANGUAGES[self.language])):
            yield Text(x, 13, heading, theme.muted, 11, LEFT)
        top, card_height = (
            float(_HEADING_HEIGHT),
            _CARD_HEIGHT + min(40, height - self._measure_height(width)),
        )
        for index, (statement, row_height) in enumerate(zip(self.statements, self.row_heights)):
            rect, y = Rect(6, top, width - 12, row_height), top + row_height / 2
            is_expanded = index == self.statement_index
            if is_expanded:
                yield Box(rect._replace(h=row_height + card_height - 4), None, theme.accent, 6)
                yield Box(rect, theme.blend_with_surface(theme.accent, 0.12), theme.accent, 6)
            elif index == 0 or statement.phase != self.statements[index - 1].phase:
                yield Line(MARGIN, top, width - MARGIN, top, theme.border)
            yield HitRegion(rect, index, statement.explanation)
            yield Math(MARGIN, y, self.formulas[index], theme.text_color, 15, LEFT)
            yield Text(shapes_x, y, format_shapes(statement), theme.muted, 11, LEFT)
            for line_index, line in enumerate(self.code_lines[index]):
                line_y = top + _ROW_PADDING / 2 + _CODE_LINE_HEIGHT * (line_index + 0.5)
                yield Text(code_x, line_y, line, theme.text_color, 12, LEFT)
            top += row_height
            if is_expanded:
                card = draw_step_card(
                    self._build_step(statement), width, card_height - 4, theme, self.notation
                )
                yield from (_move_shape_down(shape, top) for shape in card)
                top += card_height
        yield from draw_notes(self.notes, top + 6, width, theme)

    @staticmethod
    def _build_step(statement: Statement) -> Step:
        line = [*statement.operands, " = ", statement.result]
        return Step(StepKey(StepKind.EXAMPLE), _(PHASES[statement.phase]), "", [line], statement.explanation)
