"""Opening the model file of another library, on the current data if they fit it."""

from functools import partial
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.labels import AmbiguousClassesError
from nnviz.project.project import Project
from nnviz.ui.models.notifications import Notice
from nnviz.ui.session import Session

type _OpenResult = tuple[Project, tuple[str, ...]] | AmbiguousClassesError


def _read_model(
    project: Project, path: Path, classes: tuple[str, ...], needs_current_data: bool
) -> _OpenResult:
    from nnviz.importing import open_model

    try:
        return open_model(project, path, classes)
    except InputError:
        if needs_current_data:
            raise
    return open_model(None, path)


def open_model_file(
    session: Session, path: Path, classes: tuple[str, ...] = (), *, needs_current_data: bool = False
) -> None:
    """If the current data do not fit the model, open it on sample rows, unless `needs_current_data`."""

    def on_success(result: _OpenResult) -> None:
        if isinstance(result, AmbiguousClassesError):
            actions = tuple(
                (
                    _("Labels count from {first}").format(first=names[0]),
                    partial(open_model_file, session, path, names),
                )
                for names in result.candidates
            )
            session.notifications.show_notice(Notice(result.question, actions))
            return
        project, notes = result
        session.document.open_project(project)
        if notes:
            session.notifications.show_notice(Notice(" ".join(notes)))

    arguments = session.document.project, path, classes, needs_current_data
    session.jobs.start_job(_("Reading…"), _read_model, *arguments, on_success=on_success)
