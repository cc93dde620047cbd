"""Opening the prediction dialog, and saving its results."""

from typing import TYPE_CHECKING

import shiboken6
from PySide6.QtWidgets import QWidget

from nnviz.i18n import _
from nnviz.ui.actions.saving import prompt_save_path
from nnviz.ui.models.notifications import Notice
from nnviz.ui.session import Session

if TYPE_CHECKING:
    from nnviz.ui.dialogs.prediction import PredictionDialog

MAX_SYNCHRONOUS_CELLS = 100_000  # more are saved in a child process


def show_prediction_dialog(session: Session, window: QWidget) -> None:
    from nnviz.ui.dialogs.prediction import PredictionDialog

    project = session.document.project
    if project.has_initial_weights:
        session.notifications.show_error(
            _("The network is untrained, so its answers would be random. Press Train first.")
        )
        return
    dialog = PredictionDialog(project.model, project.data, session.jobs, session.view_options.theme, window)
    dialog.row_predicted.connect(
        lambda row: session.stepper.select_example(session.selection.example_row, row)
    )
    dialog.save_button.clicked.connect(lambda: _save_predictions(session, dialog))
    dialog.open()


def _save_predictions(session: Session, dialog: PredictionDialog) -> None:
    from nnviz.io.predictions import write_predictions

    path = prompt_save_path(dialog, _("Save"), session.document.state, (".csv",), "-predictions")
    if path is None:
        return

    def report_result(text: str, *, is_error: bool) -> None:
        if shiboken6.isValid(dialog):
            dialog.show_status(text, "bad" if is_error else "muted")
        else:  # the dialog was closed while the job was running
            session.notifications.show_notice(Notice(text, is_error=is_error))

    dialog.show_status(_("Saving…"))
    session.jobs.start_job(
        _("Saving…"),
        write_predictions,
        dialog.view.predictions,
        path,
        on_success=lambda _result: report_result(_("Written to “{path}”.").format(path=path), is_error=False),
        on_error=lambda message: report_result(message, is_error=True),
        is_synchronous=dialog.count_cells() <= MAX_SYNCHRONOUS_CELLS,
        output_path=path,
    )
