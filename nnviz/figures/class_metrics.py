"""The table of precision, recall and F1."""

from collections.abc import Iterator

from nnviz.figures.charts import MAX_CLASSES
from nnviz.figures.shapes import RIGHT, Box, HitRegion, Line, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.project.class_metrics import ClassificationReport


def draw_class_metrics(
    report: ClassificationReport, width: float, height: float, theme: Theme
) -> Iterator[Shape]:
    """Draw a row of bars for each class that fits and, unless `report.is_binary`, their mean."""
    mean_rows = [] if report.is_binary else [report.summary._replace(name=_("mean"))]
    class_count = max(1, min(MAX_CLASSES, int(height / 11) - 1 - len(mean_rows)))
    rows = [*report.classes[:class_count], *mean_rows]
    row_height = min(34.0, (height - 2) / (len(rows) + 1))
    size = round(max(9.0, min(0.62 * row_height, width / 26, 14)))
    name_width = min(0.3 * width, max(measure_text_width(row.name[:40], size, True) for row in rows)) + 12
    column_width = min(150.0, (width - name_width - 6) / 3)
    left = name_width + (width - name_width - 3 * column_width) / 2
    columns = (
        (_("precision"), _("Precision: of the rows given this class, the share that have it.")),
        (_("recall"), _("Recall: of the rows that have this class, the share given it.")),
        ("F1", _("F1 = 2 · precision · recall / (precision + recall)")),
    )
    for index, (title, definition) in enumerate(columns):
        x = left + index * column_width
        yield Text(x + column_width / 2, row_height / 2, title, theme.muted, size)
        yield HitRegion(Rect(x, 0, column_width, height), None, definition)
    for row_index, row in enumerate(rows, 1):
        y, is_mean = (row_index + 0.5) * row_height, bool(mean_rows) and row_index == len(rows)
        yield Text(left - 6, y, row.name, theme.text_color, size, RIGHT, is_mean, round(name_width - 8))
        for index, ratio in enumerate((row.precision, row.recall, row.f1)):
            cell = Rect(
                left + index * column_width + 2, y - row_height / 2 + 1, column_width - 4, row_height - 2
            )
            yield Box(cell, theme.window)
            yield Box(cell._replace(w=cell.w * ratio), theme.blend_with_surface(theme.accent, 0.28))
            yield Text(cell.x + cell.w / 2, y, f"{ratio:.3f}", theme.text_color, size, is_bold=is_mean)
        if is_mean:
            yield Line(
                left + 2, y - row_height / 2, left + 3 * column_width - 2, y - row_height / 2, theme.muted
            )
