"""Exports from the window: to files, and to the clipboard."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.ui.actions.saving import prompt_save_path
from nnviz.ui.models.notifications import Notice
from nnviz.ui.session import Session

if TYPE_CHECKING:
    from nnviz.export.context import ExportContext


def _create_export_context(session: Session) -> ExportContext:
    from nnviz.export.context import ExportContext

    document, scene = session.document, session.scene_model.scene
    explanation = session.scene_model.explanation
    return ExportContext(
        session.document.state.stored_project,
        session.view_options.theme,
        session.selection.example_row,
        session.selection.probe,
        document.state.history,
        session.comparison.pinned_runs,
        session.view_options.is_log_scale,
        session.view_options.plane_columns,
        scene.step_key,
        explanation,
        scene.matrix_symbol,
        scene.values,
        has_symbols=scene.has_symbols,
        element=session.selection.element,
        pixel_selection=session.view_options.pixel_selection,
        glossary_key=session.view_options.glossary_key,
        derivation=session.view_options.derivation,
        training_iteration=document.state.iteration if scene.trace.is_training else None,
        step_unit=explanation.unit,
        perturbation=session.selection.perturbation,
    )


def _check_content_available(session: Session, export_name: str) -> bool:
    from nnviz.export.registry import EXPORTS

    if EXPORTS[export_name].needs_history and not len(session.document.state.history.costs):
        session.notifications.show_error(_("There is no run to show yet. Press Train first."))
        return False
    if export_name == "slides" and not session.slide_controller.slides:
        session.notifications.show_error(
            _("This project has no scenes. Save some in the window, with Scenes ▸ Save as a scene.")
        )
        return False
    return True


def export_file(session: Session, window: QWidget, export_name: str) -> None:
    from nnviz.export.registry import EXPORTS, write_export

    title, suffixes = EXPORTS[export_name].title, EXPORTS[export_name].suffixes
    if not _check_content_available(session, export_name) or not (
        path := prompt_save_path(window, _(title), session.document.state, suffixes)
    ):
        return
    is_synchronous = export_name == "step" or (
        path.suffix.lower() in (".png", ".svg", ".csv")
        and session.document.project.network.architecture.operation_count < 50
    )
    context = (
        _create_export_context(session)
        if is_synchronous
        else replace(_create_export_context(session), step=None)
    )
    success_notice = Notice(_("Written to “{path}”.").format(path=path))
    session.jobs.start_job(
        _("Exporting…"),
        write_export,
        context,
        path,
        export_name,
        on_success=lambda _result: session.notifications.show_notice(success_notice),
        is_synchronous=is_synchronous,
        output_path=path,
    )


def copy_figure(session: Session, export_name: str) -> None:
    """Copy the figure `export_name` to the clipboard, both as a bitmap and as SVG."""
    from nnviz.export.registry import EXPORTS

    if not _check_content_available(session, export_name):
        return
    try:
        context = _create_export_context(session)
        png, svg = (EXPORTS[export_name].render_bytes(context, suffix) for suffix in (".png", ".svg"))
    except InputError as error:
        session.notifications.show_error(error)
        return
    mime_data = QMimeData()
    mime_data.setImageData(QImage.fromData(png))
    mime_data.setData("image/svg+xml", svg)
    QApplication.clipboard().setMimeData(mime_data)
