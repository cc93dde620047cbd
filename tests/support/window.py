"""Operations and assertions on a `Driver`'s window that several end-to-end test files share."""

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from nnviz.figures.shapes import Text, flatten_shapes
from tests.support import oracle


def drop_files(driver, *paths):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    buttons, modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    driver.window.dropEvent(
        QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime_data, buttons, modifiers)
    )
    driver.wait_for_jobs()


def get_correctness_marks(driver):
    model = driver.find_widget("examples").model()
    return "".join(model.index(r, model.columnCount() - 1).data() for r in range(model.rowCount()))


def get_view_texts(view):
    return [shape.text for shape in flatten_shapes(view.shapes) if isinstance(shape, Text)]


def assert_displayed_cost_matches_oracle(driver):
    thetas = [driver.read_theta(l) for l in range(1, driver.project.network.L)]
    data = driver.project.data
    J, _D = oracle.compute_cost_and_gradient(thetas, data.get_inputs(), data.Y, driver.project.settings.lam)
    assert pytest.approx(J, rel=1e-4, abs=1e-6) == driver.J
