"""Reading valid and corrupt preference files."""

import pytest
from PySide6.QtCore import QSettings

from nnviz.ui import preferences

LAYOUT_KEYS = ("layout/window", *(f"layout/diagram/{name}" for name in ("left", "right", "columns")))
DEFAULTS = {"theme": "system", "language": "system", "recent": [], "layout/hidden": []}


def write_settings(value):
    """Set every preference to the INI text `value`."""
    lines = [f"{key.replace('/', '\\')}={value}" for key in (*LAYOUT_KEYS, *DEFAULTS)]
    path = preferences.get_config_directory() / "nnviz.ini"
    QSettings(str(path), QSettings.Format.IniFormat).sync()
    path.write_text("\n".join(["[General]", *lines]))


def get_layout(driver):
    workspace = driver.window.workspace
    splitters = (workspace.left_splitter, workspace.right_splitter, workspace.column_splitter)
    return [
        (splitter.orientation(), splitter.sizes()) for splitter in splitters
    ], driver.session.view_options.panes


@pytest.mark.parametrize(
    "value",
    [
        "",
        ",",
        "@Invalid()",
        "@Size(1 2)",
        "@Point(1 2), @Point(3 4)",
        r"@ByteArray(\0\0\0\xff\0\0\0\x1\0\0\0\x2)",
        r'"@ByteArray(\0\0\0\xff\0',
        r"@Variant(\0\0\0\x7f\0\0",
        r"@Variant(\0\0\0\x2\0\0\0\x5)",
    ],
)
def test_corrupt_preferences_fall_back_to_defaults(app, value):
    expected_layout = get_layout(app())
    write_settings(value)
    assert {key: preferences.get_preference(key, default) for key, default in DEFAULTS.items()} == DEFAULTS
    driver = app()
    assert get_layout(driver) == expected_layout
    driver.click_menu("File", "Recent files")
    driver.press_keys("Escape", "Escape", "Escape")


@pytest.mark.parametrize("value", ["purple", "7", "a, b"])
def test_unknown_theme_or_language_falls_back_to_default(app, value):
    write_settings(value)
    assert [preferences.get_preference(key, "system") for key in ("theme", "language")] == [
        "system",
        "system",
    ]


def test_valid_preferences_are_restored_from_the_file(app, tmp_path):
    first_driver = app()
    first_driver.drag_mouse(first_driver.find_widget("columns").handle(1), (3, 50), (90, 50))
    first_driver.click_menu("View", "Panes", "Map")
    preferences.add_recent_file(tmp_path / "a, b.csv")
    expected_layout = get_layout(first_driver)
    first_driver.close_window()
    # Another directory forces QSettings to parse the file, not to reuse its cache.
    preferences.get_config_directory().copy(tmp_path / "nnviz")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))
    assert get_layout(app()) == expected_layout
    assert preferences.get_recent_files() == [tmp_path / "a, b.csv"]
