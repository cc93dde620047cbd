import numpy as np
import pytest

import nnviz
from nnviz.figures.theme import DARK
from nnviz.ui.actions import edits
from nnviz.ui.models.view_options import RowFilter, ViewOptions

ROW_FILTER = RowFilter("0 → 1", np.array([1, 2]))


@pytest.fixture
def options(document):
    return ViewOptions(document)


@pytest.mark.parametrize(
    ("setter", "field", "value", "signal_name"),
    [
        (ViewOptions.set_theme, "theme", DARK, "theme_changed"),
        (ViewOptions.set_panes, "panes", frozenset({"map"}), "panes_changed"),
        (ViewOptions.set_presenting, "is_presenting", True, "presentation_changed"),
        (ViewOptions.set_log_scale, "is_log_scale", True, "log_scale_changed"),
        (ViewOptions.set_quantity, "quantity", "D", "quantity_changed"),
        (ViewOptions.set_row_filter, "row_filter", ROW_FILTER, "row_filter_changed"),
        (ViewOptions.set_plane_columns, "plane_columns", (1, 0), "plane_columns_changed"),
    ],
)
def test_field_changes_only_through_setter(options, record_signals, setter, field, value, signal_name):
    signal_names = record_signals(options)
    setter(options, value)
    setter(options, value)
    assert getattr(options, field) is value and signal_names == [signal_name]
    with pytest.raises(AttributeError):
        setattr(options, field, value)


def test_unknown_quantity_is_rejected(options):
    with pytest.raises(ValueError, match="got 'z'"):
        options.set_quantity("z")


def test_showing_enabled_pane_requests_its_tab(options, record_signals):
    signal_names = record_signals(options)
    for is_visible in (True, True, False):
        options.show_pane("map", is_visible)
    assert signal_names == ["panes_changed", "pane_requested", "pane_requested", "panes_changed"]


def test_options_reset_with_the_data_or_project_they_refer_to(document, options):
    options.set_row_filter(ROW_FILTER)
    options.set_plane_columns((1, 0))
    edits.set_settings(document, alpha=0.123)
    assert options.row_filter is ROW_FILTER
    edits.set_targets(document, 1 - document.project.data.targets)
    assert (options.row_filter, options.plane_columns) == (None, (1, 0))
    document.open_project(nnviz.load("and"))
    assert options.plane_columns == ()
