"""Charts of a training run: J, the score, and the gradient magnitude."""

from collections.abc import Callable, Sequence

import numpy as np

from nnviz.analysis.sweeps import PinnedRun, describe_differences
from nnviz.figures.legend import LegendEntry, LegendRow
from nnviz.figures.plot import Chart, Series
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.evaluation import Evaluation, compute_baseline_cost
from nnviz.project.history import History
from nnviz.project.project import Project


def _build_checkpoint_series(
    history: History,
    field_name: str,
    name: str,
    theme: Theme,
    evaluation: Evaluation | None,
    format_value: Callable[[float], str],
) -> list[Series]:
    """Return one series of the checkpoints' `field_name` values, or no series if all are None.

    Its legend shows that field of `evaluation`, or of the last checkpoint if `evaluation` is None.
    """
    points = [
        (checkpoint.iteration, value)
        for checkpoint in history.checkpoints
        if (value := getattr(checkpoint, field_name)) is not None
    ]
    if not points:
        return []
    (iterations, values), is_test = np.array(points, float).T, field_name.startswith("test")
    current_value = getattr(evaluation, field_name) if evaluation else values[-1]
    value_text = "" if current_value is None else format_value(current_value)
    is_validation = field_name.startswith("validation")
    color = theme.test_color if is_test else theme.validation_color if is_validation else theme.accent
    return [Series(name, iterations, values.clip(0), color, not is_test, is_test, value_text)]


def build_cost_chart(
    project: Project,
    history: History,
    theme: Theme,
    pins: Sequence[PinnedRun] = (),
    evaluation: Evaluation | None = None,
) -> Chart:
    baseline_cost = compute_baseline_cost(project)
    marks = history.format_annotations(get_notation().id)
    chart = Chart((), (baseline_cost, _("guessing")) if baseline_cost else None, marks)
    if pins:
        return _add_comparison(chart, pins, PinnedRun.from_history(project, history), theme)
    series = [
        *_build_checkpoint_series(
            history, "validation_cost", _("validation"), theme, evaluation, format_number
        ),
        *_build_checkpoint_series(history, "test_cost", _("test"), theme, evaluation, format_number),
    ]
    if len(history.costs):
        value_text = format_number(evaluation.J if evaluation else float(history.costs[-1]))
        name = _("training") if series else ""
        series.insert(
            0, Series(name, history.iterations, history.costs, theme.accent, True, value_text=value_text)
        )
    return chart._replace(series=series)


def _add_comparison(chart: Chart, pins: Sequence[PinnedRun], current: PinnedRun, theme: Theme) -> Chart:
    """Return `chart` with one colour per run. Test curves, if any, are bold and training curves pale."""
    *names, current_name = describe_differences([pin.project for pin in (*pins, current)])
    colors = [color for index, color in enumerate(theme.class_colors) if index not in (2, 7)]  # too similar
    runs = [(name or _("pinned"), pin, color) for name, pin, color in zip(names, pins, colors)]
    if len(current.costs):
        current_name = _("this run: {facts}").format(facts=current_name) if current_name else _("this run")
        runs.append((current_name, current, theme.accent))
    if not any(pin.test_points for _name, pin, _color in runs):
        return chart._replace(
            series=[
                Series(
                    name,
                    pin.iterations,
                    pin.costs,
                    color,
                    pin is current,
                    value_text=format_number(float(pin.costs[-1]), 3),
                )
                for name, pin, color in runs
            ]
        )
    series, rows = [], []
    for name, pin, color in runs:
        training_color, test_entry = theme.blend_with_surface(color, 0.55), None
        series.append(Series("", pin.iterations, pin.costs, training_color))
        if pin.test_points:
            iterations, test_costs = np.array(pin.test_points).T
            series.append(Series("", iterations, test_costs, color, is_bold=True, is_test=True))
            test_entry = LegendEntry(float(test_costs[-1]), color)
        rows.append(LegendRow(name, LegendEntry(float(pin.costs[-1]), training_color), test_entry))
    return chart._replace(series=series, legend_rows=rows)


def build_score_chart(
    project: Project, history: History, theme: Theme, evaluation: Evaluation | None = None
) -> Chart:
    is_regression = project.data.task == "values"
    prefix, format_value = ("R² ", format_number) if is_regression else ("", "{:.1%}".format)
    series = [
        *_build_checkpoint_series(history, "score", prefix + _("training"), theme, evaluation, format_value),
        *_build_checkpoint_series(
            history, "validation_score", prefix + _("validation"), theme, evaluation, format_value
        ),
        *_build_checkpoint_series(history, "test_score", prefix + _("test"), theme, evaluation, format_value),
    ]
    return Chart(series, None, history.format_annotations(get_notation().id), y_max=1.03)


def build_gradient_chart(history: History, theme: Theme, notation: Notation | None = None) -> Chart:
    """Return a chart of the root mean square of each D⁽ˡ⁾. The log scale exposes vanishing gradients."""
    notation = notation or get_notation()
    iterations = np.array([checkpoint.iteration for checkpoint in history.checkpoints])
    rms_by_layer = np.array([checkpoint.gradient_rms for checkpoint in history.checkpoints]).T
    layer_numbers = list(history.checkpoints[-1].project.network.theta) if history.checkpoints else []
    series = [
        Series(
            notation.format_text(Symbol(Quantity.GRADIENT, l)),
            iterations,
            rms_values,
            theme.class_colors[(l - 1) % 10],
        )
        for l, rms_values in zip(layer_numbers, rms_by_layer)
    ]
    return Chart(series, None, history.format_annotations(notation.id), is_log_scale=True)
