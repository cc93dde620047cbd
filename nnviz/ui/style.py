"""Conversion of a Theme to Qt's palette and style sheet, and the button icons."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from string import Template

import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from nnviz.figures.painter import paint_shapes
from nnviz.figures.shapes import Path
from nnviz.figures.theme import DARK, LIGHT, Color, Theme
from nnviz.figures.typesetting import get_font
from nnviz.resources import get_resource_path

# Resolve masks: a set bit marks a property as explicit, so that it is not inherited from the application.
_ALL_FONT_PROPERTIES, _ALL_PALETTE_ROLES = 2**32 - 1, 2**64 - 1
_ICON_POLYGONS: dict[str, list[list[tuple[float, float]]]] = {
    "play": [[(4, 2), (14, 8), (4, 14)]],
    "pause": [[(3, 2), (6.5, 2), (6.5, 14), (3, 14)], [(9.5, 2), (13, 2), (13, 14), (9.5, 14)]],
    "forward": [[(3, 3), (10.5, 8), (3, 13)], [(11, 3), (13, 3), (13, 13), (11, 13)]],
    "back": [[(13, 3), (5.5, 8), (13, 13)], [(3, 3), (5, 3), (5, 13), (3, 13)]],
    "maximize": [[(8, 2), (14, 2), (14, 8)], [(2, 8), (8, 14), (2, 14)]],
    "restore": [[(9, 1), (15, 7), (9, 7)], [(1, 9), (7, 9), (7, 15)]],
}


def resolve_theme(name: str) -> Theme:
    """Return the Theme for `name`. Any value but "light" and "dark" selects the system's color scheme."""
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return DARK if name == "dark" or (name != "light" and system_is_dark) else LIGHT


def apply_theme(window: QWidget, theme: Theme) -> None:
    tints = {
        "wash": theme.blend_with_surface(theme.accent, 0.12),
        "warning": theme.blend_with_surface(theme.error, 0.1),
        "edge": theme.blend_with_surface(theme.muted, 0.36),
        "faint": theme.blend_with_surface(theme.muted, 0.6),
    }
    palette, role = QPalette(QColor(theme.surface), QColor(theme.window)), QPalette.ColorRole
    for roles, color in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), theme.text_color),
        ((role.Base, role.AlternateBase, role.HighlightedText, role.ToolTipBase), theme.surface),
        ((role.Highlight, role.Accent, role.Link), theme.accent),
        ((role.PlaceholderText,), tints["faint"]),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    QApplication.setPalette(palette)
    application_font = QFont(get_font(13))
    # Tabular digits keep the width of changing numbers constant.
    application_font.setFeature(QFont.Tag("tnum"), 1)
    QApplication.setFont(application_font)
    style_sheet = Template(get_resource_path("style.qss").read_text(encoding="utf-8"))
    window.setStyleSheet(
        style_sheet.substitute(asdict(theme) | tints, icons=get_resource_path("icons").as_posix())
    )


@contextmanager
def preserve_host_appearance() -> Iterator[None]:
    """Keep the font and palette of the windows that exist now, and restore the application's on exit.

    `apply_theme` sets both on the application: menus, dialogs and tooltips do not inherit the window's.
    """
    application_font, application_palette = QApplication.font(), QApplication.palette()
    host_windows = [(window, window.font(), window.palette()) for window in QApplication.topLevelWidgets()]
    for window, window_font, window_palette in host_windows:
        explicit_font, explicit_palette = QFont(window_font), QPalette(window_palette)
        explicit_font.setResolveMask(_ALL_FONT_PROPERTIES)
        explicit_palette.setResolveMask(_ALL_PALETTE_ROLES)
        window.setFont(explicit_font)
        window.setPalette(explicit_palette)
    try:
        yield
    finally:
        QApplication.setFont(application_font)
        QApplication.setPalette(application_palette)
        for window, window_font, window_palette in host_windows:
            if shiboken6.isValid(window):
                window.setFont(window_font)
                window.setPalette(window_palette)


def create_icon(name: str, color: Color) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.scale(4, 4)
        paint_shapes(painter, [Path(points, None, fill=color) for points in _ICON_POLYGONS[name]])
    return QIcon(pixmap)
