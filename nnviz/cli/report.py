"""Results as text and as JSON, the same in every command."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from nnviz.i18n import _, expand_symbols, ngettext
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.notations import get_notation
from nnviz.project.class_metrics import compute_classification_report
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project


def get_metrics(project: Project, evaluation: Evaluation) -> dict[str, Any]:
    """Return the metrics by JSON key. Regression adds "r2" and "test_r2", and its accuracy is None."""
    data = project.data
    metrics: dict[str, Any] = {
        "layers": project.network.sizes,
        "m": data.m,
        "J": evaluation.J,
        "lambda": project.settings.lam,
        **({} if get_notation().is_penalty_averaged else {"reg": get_course_value(project, "lam")}),
        "test_J": evaluation.test_cost,
        "validation_J": evaluation.validation_cost,
    }
    for prefix, rows, score in (
        ("", data.train_rows, evaluation.score),
        ("validation_", data.validation_rows, evaluation.validation_score),
        ("test_", data.test_rows, evaluation.test_score),
    ):
        report = compute_classification_report(data, evaluation.h, rows)
        metrics |= {
            f"{prefix}accuracy": None,
            prefix + ("r2" if data.task == "values" else "accuracy"): score,
        }
        metrics |= {
            prefix + key: report and getattr(report.summary, key) for key in ("precision", "recall", "f1")
        }
        metrics[f"{prefix}per_class"] = report and [entry._asdict() for entry in report.classes]
    return metrics


def format_class_metrics(project: Project, evaluation: Evaluation) -> str | None:
    """Return a table of precision, recall and F1 on the test, or else validation or training, rows."""
    data = project.data
    subsets = (
        (_("Test rows"), data.test_rows),
        (_("Validation rows"), data.validation_rows),
        (_("Training rows"), data.train_rows),
    )
    title, rows = next(subset for subset in subsets if len(subset[1]))
    if not (report := compute_classification_report(data, evaluation.h, rows)):
        return None
    entries = [*report.classes, *([] if report.is_binary else [report.summary._replace(name=_("mean"))])]
    cells = (
        [
            " ".join(e.name.split()),
            *(f"{ratio:.4f}" for ratio in (e.precision, e.recall, e.f1)),
            str(e.support),
        ]
        for e in entries
    )
    return format_table([[title, _("precision"), _("recall"), "F1", _("count")], *cells])


def format_metrics(project: Project, evaluation: Evaluation) -> list[str]:
    data, J = project.data, evaluation.J
    architecture = project.network.architecture
    sizes = architecture.summary
    if architecture.is_dense and not architecture.shared_activation:
        sizes += f" ({', '.join(architecture.hidden_activations)})"
    lines = [
        _("Network {sizes}, @example_count = {m}, @regularization = {lam:g}").format(
            sizes=sizes, m=data.m, lam=get_course_value(project, "lam")
        ),
        expand_symbols(f"@cost = {J:.6f}" if 1e-3 <= J < 1e9 else f"@cost = {J:.6g}"),
    ]
    test_row_count = len(data.test_rows)
    training_text = ngettext("{score} on {rows} training row", "{score} on {rows} training rows", data.m)
    test_text = ngettext("{score} on {rows} test row", "{score} on {rows} test rows", test_row_count)
    validation_row_count = len(data.validation_rows)
    validation_text = ngettext(
        "{score} on {rows} validation row", "{score} on {rows} validation rows", validation_row_count
    )
    for text, score, row_count in (
        (training_text, evaluation.score, data.m),
        (validation_text, evaluation.validation_score, validation_row_count),
        (test_text, evaluation.test_score, test_row_count),
    ):
        if score is not None:
            score_text = f"R² = {score:.4f}" if data.task == "values" else _("Accuracy {0:.2%}").format(score)
            lines.append(text.format(score=score_text, rows=row_count))
    return lines


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Format `rows` as left-aligned columns. East Asian wide characters have width 2."""

    def get_display_width(text: str) -> int:
        return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)

    widths = [max(map(get_display_width, column)) for column in zip(*rows)]
    padded_rows = (
        [cell + " " * (column_width - get_display_width(cell)) for cell, column_width in zip(row, widths)]
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in padded_rows)
