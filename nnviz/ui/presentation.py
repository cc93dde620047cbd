"""Presentation mode: the Workspace, magnified to fill the screen, between a caption and a line of key hints.

Tables, controls and lesson text have fixed pixel sizes, so a QGraphicsView magnifies the whole Workspace.
"""

import math
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QResizeEvent,
    QShortcut,
    QTransform,
)
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QGraphicsProxyWidget,
    QGraphicsScene,
    QGraphicsView,
    QMainWindow,
    QMenu,
    QWidget,
)

from nnviz.figures.shapes import LEFT, RIGHT, Box, Rect, Shape, Text
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _, expand_symbols
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND
from nnviz.notation.number_format import format_cost
from nnviz.steps.step import PHASES
from nnviz.ui.panel_registry import PANELS
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column, create_label, set_properties
from nnviz.ui.widgets.shape_view import MAGNIFICATION_PROPERTY, FigureView
from nnviz.ui.workspace import Workspace

# The least size of the Workspace, in unmagnified pixels.
MIN_WIDTH, MIN_HEIGHT, MIN_LESSON_WIDTH, MIN_LESSON_HEIGHT = 900, 520, 1080, 590
_SLIDE_OFFSETS: dict[int, int] = {Qt.Key.Key_PageDown: 1, Qt.Key.Key_PageUp: -1}


class _CyclicFocusProxy(QGraphicsProxyWidget):
    def focusNextPrevChild(self, is_forward: bool) -> bool:
        """Move the focus along the tab order, and wrap around at its ends, which the base class does not."""
        root = self.widget()
        start = root.focusWidget() or root
        candidate: QWidget | None = start
        while candidate:
            candidate = candidate.nextInFocusChain() if is_forward else candidate.previousInFocusChain()
            if candidate is None or candidate is start:
                break
            if (
                candidate.focusPolicy() & Qt.FocusPolicy.TabFocus
                and candidate.isVisible()
                and candidate.isEnabled()
                and not candidate.focusProxy()
            ):
                candidate.setFocus(Qt.FocusReason.TabFocusReason)
                break
        return True


class _MagnifiedView(QGraphicsView):
    def __init__(self, session: Session, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._workspace, self.magnification = session, workspace, 1.0
        set_properties(
            self,
            accessibleName=_("Presentation"),
            frameShape=QFrame.Shape.NoFrame,
            alignment=Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop,
            horizontalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff,
            verticalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff,
            renderHints=QPainter.RenderHint.Antialiasing,
            backgroundBrush=QColor(session.view_options.theme.window),
            scene=QGraphicsScene(self),
        )
        self.proxy = _CyclicFocusProxy()
        self.proxy.setWidget(workspace)
        self.scene().addItem(self.proxy)
        self.layout_timer = QTimer(self, singleShot=True)
        self.layout_timer.timeout.connect(self.update_magnification)
        workspace.installEventFilter(self)

    def update_magnification(self) -> None:
        has_lesson = self._session.lesson_controller.attempt is not None
        min_width, min_height = (
            (MIN_LESSON_WIDTH, MIN_LESSON_HEIGHT) if has_lesson else (MIN_WIDTH, MIN_HEIGHT)
        )
        size_hint = self._workspace.minimumSizeHint()
        magnification = min(
            self.width() / max(min_width, size_hint.width() + 40),
            self.height() / max(min_height, size_hint.height()),
        )
        # Quantize, so that a small change of the minimum size does not rescale everything.
        magnification = max(0.25, math.floor(20 * magnification) / 20)
        rect = QRectF(0, 0, self.width() // magnification, self.height() // magnification)
        if magnification != self.magnification or rect != self.proxy.geometry():
            self.magnification = magnification
            self._workspace.setProperty(MAGNIFICATION_PROPERTY, magnification)
            self.setTransform(QTransform.fromScale(magnification, magnification))
            self.setSceneRect(rect)
            self.proxy.setGeometry(rect)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.update_magnification()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Send a keyboard event to the focused widget. The base class sends it to the one at `event.pos`."""
        widget = self._workspace.focusWidget()
        if event.reason() == QContextMenuEvent.Reason.Mouse or widget is None:
            super().contextMenuEvent(event)
            return
        center = widget.rect().center()
        QApplication.sendEvent(widget, QContextMenuEvent(event.reason(), center, widget.mapToGlobal(center)))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._workspace and event.type() == QEvent.Type.LayoutRequest:
            self.layout_timer.start()  # it fires after the layout has been updated
        return super().eventFilter(watched, event)

    def event(self, event: QEvent) -> bool:
        """Take Page Down and Page Up, which clickers send, from the step commands if there are slides."""
        if isinstance(event, QKeyEvent) and event.key() in _SLIDE_OFFSETS and not event.modifiers():
            controller = self._session.slide_controller
            if controller.handles_page_keys:
                if event.type() == QEvent.Type.KeyPress:
                    controller.show_adjacent_slide(_SLIDE_OFFSETS[event.key()])
                event.accept()
                return True
        return super().event(event)


class Presentation(QWidget):
    """Owns `workspace`, which must have no parent, until `release_workspace`."""

    def __init__(self, session: Session, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__()
        self._session, self._workspace, self._window = session, workspace, window
        # An embedded widget is a window of its own, and inherits no style sheet.
        background = f"Workspace {{ background: {session.view_options.theme.window}; }}"
        workspace.setStyleSheet(window.styleSheet() + background)
        self.view = _MagnifiedView(session, workspace)
        workspace.show()
        self.caption_label = set_properties(create_label(wrap=True), objectName="caption")
        self.footer = FigureView(_("Presentation"), session.view_options.theme, self._build_footer)
        layout = create_column(self.caption_label, self.view, self.footer, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        QShortcut(QKeySequence("F10"), self).activated.connect(self._show_menu)
        session.changes.changed.connect(self._refresh_labels)
        session.training.frame_finished.connect(self._on_training_frame)
        self._refresh_labels()

    def release_workspace(self) -> None:
        self._session.changes.changed.disconnect(self._refresh_labels)
        self._workspace.removeEventFilter(self.view)
        self.view.layout_timer.stop()
        self.view.proxy.setWidget(None)  # type: ignore[arg-type]
        self._workspace.hide()
        self._workspace.setProperty(MAGNIFICATION_PROPERTY, None)
        self._workspace.setStyleSheet("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        scale = self.footer.scale = min(self.height() / 540, self.width() / 960)
        self.caption_label.setStyleSheet(f"font-size: {round(24 * scale)}px; font-weight: 600")
        self.caption_label.setContentsMargins(*(round(margin * scale) for margin in (14, 8, 14, 3)))
        self.footer.setFixedHeight(round(20 * scale))

    def _refresh_labels(self) -> None:
        if self._session.training.is_applying_report:  # `_on_training_frame` limits the rate
            return
        controller = self._session.slide_controller
        caption = (
            "" if controller.current_index is None else controller.slides[controller.current_index].caption
        )
        self.caption_label.setText(caption)
        self.caption_label.setVisible(bool(caption))
        self.footer.invalidate_shapes()

    def _on_training_frame(self, frame_index: int) -> None:
        if frame_index % 4 == 1:
            self.footer.invalidate_shapes()

    def _format_status(self) -> str:
        """Return the phase, example, iteration, J and slide number, as far as they apply."""
        session, parts = self._session, []
        stepper, controller, evaluation = (
            session.stepper,
            session.slide_controller,
            session.document.evaluation,
        )
        if stepper.step:
            parts += [_(PHASES[PHASE_BY_STEP_KIND[stepper.step.step_key.kind]]), stepper.position_text]
        if self._workspace.toolbar.isHidden():
            parts.append(_("iteration {count:,}").format(count=session.document.state.iteration))
            parts += [expand_symbols(f"@cost = {format_cost(evaluation.J)}")] if evaluation else []
        if controller.current_index is not None:
            template = _("Scene {number} of {count}")
            parts.append(template.format(number=controller.current_index + 1, count=len(controller.slides)))
        return "  ·  ".join(parts)

    def _build_footer(self, width: float, height: float) -> list[Shape]:
        session, theme, status = self._session, self.footer.theme, self._format_status()
        has_slides = session.slide_controller.handles_page_keys
        hints = [
            *([_("Page Down: next scene"), _("]: step")] if has_slides else [_("Page Down: step")]),
            *([_("F7: lesson")] if session.lesson_controller.attempt else []),
            *(_("F10: panes and menus"), _("Esc: leave"), _("F8: play"), _("F9: train")),
        ]
        hint_width = round(width - 48 - measure_text_width(status, 13))
        return [
            Box(Rect(0, 0, width, height).with_margin(1), theme.window),
            Text(14, 8, "  ·  ".join(hints), theme.muted, 9, LEFT, max_width=hint_width),
            Text(width - 14, 7, status, theme.text_color, 13, RIGHT),
        ]

    def _show_menu(self) -> None:
        """Open a menu of the panes to present, followed by the menus of the hidden menu bar."""
        session, menu = self._session, QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        pane_menu = menu.addMenu(_("Panes"))
        for spec in PANELS:
            if spec.pane_class is None or spec.has_content(session.document.project):
                action = pane_menu.addAction(
                    _(spec.title), partial(session.slide_controller.toggle_pane, spec.name)
                )
                set_properties(action, checkable=True, checked=spec.name in session.view_options.panes)
        menu.addSeparator()
        menu.addActions(self._window.menuBar().actions())
        menu.popup(self.mapToGlobal(QPoint(16, 16)))
