"""A keyboard-controlled pointer for figures that otherwise require a mouse."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication

from nnviz.figures.shapes import Line, Shape
from nnviz.ui.widgets.shape_view import FigureView

ARROW_DIRECTIONS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
STEP_SIZE_PX = 8  # pixels


class KeyboardPointer(QObject):
    """While `view` has focus, arrow keys move a crosshair, Enter clicks, and Shift+arrow drags."""

    def __init__(self, view: FigureView) -> None:
        super().__init__(view)
        self.view, self._offset, self._is_pressed = view, QPointF(), False
        view.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        view.installEventFilter(self)
        build_base_overlay = view.build_overlay
        view.build_overlay = lambda: [*build_base_overlay(), *self._build_crosshair()]

    @property
    def position(self) -> QPointF:
        return QPointF(self.view.rect().center()) + self._offset

    def _build_crosshair(self) -> list[Shape]:
        (x, y), color = self.view.to_figure_point(self.position), self.view.theme.accent
        return [Line(x - 8, y, x + 8, y, color, 2), Line(x, y - 8, x, y + 8, color, 2)] * self.view.hasFocus()

    def _send_mouse_event(self, event_type: QEvent.Type) -> None:
        left_button, no_button, position = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, self.position
        button, pressed_buttons = (
            no_button if event_type == QEvent.Type.MouseMove else left_button,
            left_button if self._is_pressed else no_button,
        )
        event = QMouseEvent(
            event_type,
            position,
            self.view.mapToGlobal(position),
            button,
            pressed_buttons,
            Qt.KeyboardModifier.NoModifier,
        )
        QApplication.sendEvent(self.view, event)

    def _set_pressed(self, is_pressed: bool) -> None:
        if is_pressed != self._is_pressed:
            self._is_pressed = is_pressed
            self._send_mouse_event(
                QEvent.Type.MouseButtonPress if is_pressed else QEvent.Type.MouseButtonRelease
            )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self._set_pressed(False)
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        key = Qt.Key(event.key())
        if key in ARROW_DIRECTIONS:
            self._set_pressed(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
            displacement = QPointF(*ARROW_DIRECTIONS[key]) * STEP_SIZE_PX
            if self.view.rect().contains((self.position + displacement).toPoint()):
                self._offset += displacement
            self._send_mouse_event(QEvent.Type.MouseMove)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._set_pressed(True)
            self._set_pressed(False)
        else:
            return False
        self.view.update()
        return True
