"""Entry points that open the main window from the command line, a script or a notebook."""

import gc
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from nnviz.errors import InputError
from nnviz.figures.display import check_display
from nnviz.i18n import _
from nnviz.loading import LoadResult, load
from nnviz.nn.network import Network
from nnviz.notation.notations import get_notation, set_notation
from nnviz.pairing import create_project_from_arrays, replace_rows
from nnviz.project.project import Project

if TYPE_CHECKING:
    from nnviz.ui.main_window import MainWindow


def ensure_application() -> None:
    check_display()
    from PySide6.QtWidgets import QApplication

    if QApplication.instance() is None:
        QApplication(["nnviz"]).setStyle("Fusion")


def _open_window(load_result: LoadResult, *, returns_network: bool = False) -> MainWindow:
    ensure_application()
    from nnviz.ui.main_window import MainWindow
    from nnviz.ui.models.notifications import Notice

    window = MainWindow(load_result.project, load_result.path, returns_network=returns_network)
    if load_result.notes:
        window.session.notifications.show_notice(Notice(" ".join(load_result.notes)))
    window.show()
    return window


def _run_event_loop(window: MainWindow) -> None:
    from PySide6.QtCore import QEventLoop
    from threadpoolctl import threadpool_limits

    def report_exception(
        error_type: type[BaseException], error: BaseException, error_traceback: object
    ) -> None:
        traceback.print_exception(error)
        window.session.notifications.show_error(
            _("nnviz met a fault of its own: {error}. Your work is still here.").format(error=repr(error))
        )

    loop, previous_hook = QEventLoop(), sys.excepthook
    window.closed.connect(loop.quit)
    sys.excepthook = report_exception
    try:
        with threadpool_limits(1):  # idle BLAS threads busy-wait on the core that training needs
            loop.exec()
    finally:
        sys.excepthook = previous_hook


def run_application(load_result: LoadResult) -> None:
    gc.disable()  # start-up creates no garbage, and a full collection takes longer than a frame
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the next start offers to recover unsaved work
    window = _open_window(load_result)
    window.show_welcome_once()
    gc.freeze()
    gc.enable()
    window.recovery.prompt_for_recovery()
    _run_event_loop(window)


@contextmanager
def _close_on_interrupt(window: MainWindow) -> Iterator[None]:
    """On SIGINT (Ctrl-C or a notebook interrupt), close `window`, then raise KeyboardInterrupt."""
    from PySide6.QtCore import QTimer

    interrupts: list[int] = []
    timer = QTimer()  # Python runs signal handlers only while it executes bytecode

    def close_if_interrupted() -> None:
        if interrupts:
            timer.stop()
            window.caller_state = None  # no network will be returned, so prompt to save it
            if not window.close():
                interrupts.clear()
                timer.start()

    timer.timeout.connect(close_if_interrupted)
    timer.start(100)
    previous_handler = signal.signal(
        signal.SIGINT, lambda signal_number, _frame: interrupts.append(signal_number)
    )
    try:
        yield
    finally:
        timer.stop()
        signal.signal(signal.SIGINT, previous_handler)
    if interrupts:
        raise KeyboardInterrupt


def _resolve_project(network: Network | Project | None, X: ArrayLike | None, y: ArrayLike | None) -> Project:
    has_data = X is not None or y is not None
    if network is None and not has_data:
        return load("xnor")
    if isinstance(network, Project):
        return replace_rows(network, X, y) if has_data else network
    if not isinstance(network, Network):
        raise InputError(
            _(
                "network must be a Network or a Project, got {type_name}. "
                "Give a network first: nnviz.Network([Theta1, Theta2]), or what nnviz.load returns."
            ).format(type_name=type(network).__name__)
        )
    project = create_project_from_arrays(network, X, y)
    # The network may have been trained on X.
    return project.with_trained_weights(network.weights) if has_data else project


def show(
    network: Network | Project | None = None, X: ArrayLike | None = None, y: ArrayLike | None = None
) -> Network:
    """Open the window on a network and its data, wait until it is closed, and return the edited network."""
    if current_thread() is not main_thread():
        raise InputError(_("A window can only open in the main thread. Call nnviz.show from there."))
    project = _resolve_project(network, X, y)
    ensure_application()
    from PySide6.QtCore import QCoreApplication, QEvent

    from nnviz.ui.style import preserve_host_appearance

    host_notation = get_notation()
    with preserve_host_appearance():
        window = _open_window(LoadResult(project), returns_network=True)
        try:
            with _close_on_interrupt(window):
                _run_event_loop(window)
            return window.session.document.project.network
        finally:
            set_notation(host_notation)
            window.deleteLater()
            QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # no event loop is running
            QCoreApplication.processEvents()
