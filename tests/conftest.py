import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["LANGUAGE"] = "en"
# Make subprocesses import this checkout, regardless of working directory and installed packages.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def restore_notation():
    """A window leaves its notation active in the process."""
    from nnviz.notation.notations import THETA, set_notation

    yield
    set_notation(THETA)


@pytest.fixture(scope="session")
def public_data():
    """Return the directory NNVIZ_TEST_DATA of public data files, which are not in the repository."""
    directory = os.environ.get("NNVIZ_TEST_DATA")
    if not directory:
        pytest.skip("NNVIZ_TEST_DATA is not set")
    return Path(directory).resolve()


@pytest.fixture
def app(qtbot, tmp_path, monkeypatch):
    """Yield a `Driver` factory that uses empty preferences. A leaked timer or process fails the test."""
    import psutil
    from PySide6.QtCore import QSettings, QTimer
    from PySide6.QtWidgets import QApplication

    from nnviz.i18n import set_language
    from nnviz.ui import preferences
    from tests.support.driver import Driver

    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "preferences"))
    preferences.set_preference("language", "en")
    QApplication.setStyle("Fusion")
    drivers, initial_children = [], set(psutil.Process().children())

    def open_window(*arguments, driver_class=Driver, **options):
        drivers.append(driver_class(qtbot, monkeypatch, *arguments, **options))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.close_window()
        assert not [timer for timer in driver.window.session.findChildren(QTimer) if timer.isActive()]
        driver.delete_window()
    set_language("en")
    QApplication.clipboard().clear()  # offscreen Qt would free its data after interpreter shutdown
    assert set(psutil.Process().children()) <= initial_children
