"""A drawing pad. The drawing, or a dropped image, is propagated through the network as it changes."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QColor, QEnterEvent, QImage, QMouseEvent, QPainter, QPen

from nnviz.datasets.dataset import Dataset, predict_classes
from nnviz.figures.shapes import Box, Image, Rect, Shape, Text
from nnviz.figures.theme import pack_pixels, to_rgb
from nnviz.i18n import _
from nnviz.project.project import Project
from nnviz.ui.actions.images import propagate_image, to_grayscale
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row
from nnviz.ui.widgets.keyboard_pointer import KeyboardPointer
from nnviz.ui.widgets.shape_view import FigureView

PAD_SIZE_PX = 168  # width and height of the drawing


def _prepare_conversion(data: Dataset) -> None:
    from nnviz.datasets.drawing import convert_image_to_row

    convert_image_to_row(np.eye(PAD_SIZE_PX), data)


class DrawingPad(FigureView):
    def __init__(self, session: Session) -> None:
        super().__init__(_("Drawing pad"), session.view_options.theme, self._build_shapes)
        self.setObjectName("drawing_pad")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.session = session
        self.image = QImage(PAD_SIZE_PX, PAD_SIZE_PX, QImage.Format.Format_RGB32)
        self._last_point: QPointF | None = None
        self._has_pending_input = False
        self.clear_image()

    @property
    def drawing_rect(self) -> Rect:
        return Rect.from_center(
            self.width() / 2, self.height() / 2, max(20, min(self.width(), self.height()) - 6)
        )

    def _build_shapes(self, width: float, height: float) -> list[Shape]:
        theme, intensities = self.theme, to_grayscale(self.image)
        color_table = pack_pixels(
            to_rgb(theme.window)
            + (to_rgb(theme.text_color) - to_rgb(theme.window)) * np.linspace(0, 1, 256)[:, None]
        )
        placeholder = (
            []
            if self.has_strokes
            else [Text(width / 2, height / 2, _("Draw here, or drop a picture"), theme.muted, 12)]
        )
        return [
            Image(self.drawing_rect, color_table[(intensities * 255).astype(np.uint8)]),
            Box(self.drawing_rect, None, theme.border),
            *placeholder,
        ]

    def clear_image(self) -> None:
        self.image.fill(Qt.GlobalColor.black)
        self.has_strokes = False
        self.invalidate_shapes()

    def enterEvent(self, event: QEnterEvent) -> None:
        """Fill the conversion's caches in the background: during a stall, Qt merges the pen's movements."""
        document = self.session.document
        document.executor.submit_task(
            "drawing", partial(_prepare_conversion, document.project.data), lambda _result: None
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self.session.selection.probe is None:
            self.clear_image()
        if event.button() == Qt.MouseButton.LeftButton:
            self._last_point = self._to_image_point(event)
            self.mouseMoveEvent(event)

    def _to_image_point(self, event: QMouseEvent) -> QPointF:
        return (event.position() - QPointF(*self.drawing_rect[:2])) * (PAD_SIZE_PX / self.drawing_rect.w)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._last_point is None:
            return
        with QPainter(self.image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor("white"), 8, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(self._last_point, self._to_image_point(event) + QPointF(0.01, 0))
        self._last_point, self.has_strokes = self._to_image_point(event), True
        self.invalidate_shapes()
        if not self._has_pending_input:  # throttle: a mouse can send 1000 move events per second
            self._has_pending_input = True
            QTimer.singleShot(16, self, self._submit_drawing)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._last_point = None
        self._submit_drawing()

    def _submit_drawing(self) -> None:
        if self._has_pending_input:
            self._has_pending_input = False
            propagate_image(self.session, self.image, is_photograph=False)


class DrawPane(Pane):
    refresh_interval = 4

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.pad, self.prediction_label = DrawingPad(session), create_label("", "strong")
        KeyboardPointer(self.pad)
        self.prediction_label.setObjectName("reading")
        self.prediction_label.setMaximumWidth(160)
        self.header_tools.setLayout(
            create_row(self.prediction_label, create_button(_("Clear"), self._clear_drawing, "quiet"))
        )
        self.setLayout(create_column(self.pad))

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return project.data.image_shape is not None

    def _clear_drawing(self) -> None:
        self.pad.clear_image()
        self.session.stepper.select_example(self.selection.example_row)

    def refresh_view(self) -> None:
        classes, has_drawing = self.document.project.data.classes, self.selection.probe is not None
        prediction = classes[predict_classes(self.selection.trace.h.T)[0]] if classes and has_drawing else ""
        self.prediction_label.setText(prediction and _("read as {answer}").format(answer=prediction))
        if not has_drawing and self.pad.has_strokes and not (self.pad.underMouse() or self.pad.hasFocus()):
            self.pad.clear_image()
