"""Opening presets, projects, data, weights and images from a menu, a drop or the clipboard."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.digest import compute_digest
from nnviz.io.file_kind import CODE_SUFFIXES, detect_file_kinds, is_code_file, is_weights_text
from nnviz.io.formats import IMAGE_SUFFIXES
from nnviz.io.label_files import is_label_file_for
from nnviz.io.model_formats import detect_model_format
from nnviz.io.read_options import ReadOptions
from nnviz.nn.labels import AmbiguousClassesError
from nnviz.pairing import load_weights, load_weights_project
from nnviz.presets import load_preset
from nnviz.project.project import Project
from nnviz.ui import preferences
from nnviz.ui.actions.images import propagate_image, read_image
from nnviz.ui.actions.model_files import open_model_file
from nnviz.ui.controllers.jobs import is_small_input
from nnviz.ui.controllers.lessons import LessonController
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notice
from nnviz.ui.models.state import Origin
from nnviz.ui.session import Session

_CODE_PATTERNS = " ".join(f"*{suffix}" for suffix in CODE_SUFFIXES)


def open_preset(document: Document, name: str) -> None:
    document.open_project(load_preset(name))


def choose_files(session: Session, window: QWidget) -> None:
    name_filter = (
        _("Projects, data and weights")
        + " (*.nnviz *.csv *.tsv *.txt *.data *.arff *.gz *.zip *.xls* *.ods *.mat *.h5 *.npz *.npy *.toml"
        + f" *.json *.hdf5 *-ubyte *.onnx *.keras *.safetensors {_CODE_PATTERNS})"
    )
    names, _selected_filter = QFileDialog.getOpenFileNames(
        window, _("Open"), str(preferences.get_last_directory()), f"{name_filter};;{_('All files')} (*)"
    )
    open_files(session, window, [Path(name) for name in names])


def choose_image_directory(session: Session, window: QWidget) -> None:
    if name := QFileDialog.getExistingDirectory(window, _("Open"), str(preferences.get_last_directory())):
        open_files(session, window, [Path(name)])


def choose_code_file(session: Session, window: QWidget) -> None:
    name, _selected_filter = QFileDialog.getOpenFileName(
        window, _("Open my code"), str(preferences.get_last_directory()), f"{_('Code')} ({_CODE_PATTERNS})"
    )
    if name:
        open_code_file(session, Path(name))


def open_code_file(session: Session, path: Path) -> None:
    """Show `path` in the code pane. This does not run it."""
    try:
        session.code_check.open_file(path)
    except InputError as error:
        session.notifications.show_error(error)
    else:
        preferences.add_recent_file(path)


def choose_lesson(lesson_controller: LessonController, window: QWidget) -> None:
    name, _selected_filter = QFileDialog.getOpenFileName(
        window, _("Open a lesson"), str(preferences.get_last_directory()), _("Lessons") + " (*.toml)"
    )
    if name:
        lesson_controller.start_lesson(Path(name))


def open_mime_data(session: Session, window: QWidget, mime_data: QMimeData | None) -> None:
    """Open the files, weights, table text or image in dropped or pasted `mime_data`."""
    mime_data = mime_data or QMimeData()
    if paths := [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]:
        open_files(session, window, paths)
    elif is_weights_text(mime_data.text()):
        _open_weights(session, mime_data.text())
    elif mime_data.text().strip():  # before images: spreadsheets also copy cells as an image
        _open_data(session, window, mime_data.text(), ())
    elif mime_data.hasImage():
        propagate_image(session, QImage(mime_data.imageData()))
    else:
        session.notifications.show_error(_("There is no table or picture to paste. Copy one first."))


def open_files(
    session: Session, window: QWidget, paths: Sequence[Path], *, needs_current_data: bool = False
) -> None:
    """Open `paths`. Weight files apply to the project or data file among them, if there is one.

    `needs_current_data` is True if the current project was opened together with `paths`.
    """
    if len(paths) == 1 and paths[0].suffix.lower() == ".toml":
        session.lesson_controller.start_lesson(paths[0])
        return
    if len(paths) == 1 and paths[0].suffix.lower() in IMAGE_SUFFIXES:
        if image := read_image(paths[0]):
            propagate_image(session, image)
        else:
            session.notifications.show_error(
                _("“{path}” cannot be read as a picture. Save it as PNG or JPEG.").format(path=paths[0])
            )
        return
    try:
        if any(map(is_code_file, paths)):
            if len(paths) > 1:
                raise InputError(
                    _("Open one code file at a time. The files that it calls can stay beside it.")
                )
            open_code_file(session, paths[0])
            return
        kinds = detect_file_kinds(paths)
    except InputError as error:
        session.notifications.show_error(error)
        return
    weight_paths = [path for path in paths if kinds[path] == "weights"]
    other_paths = [path for path in paths if kinds[path] != "weights"]
    labelled_pairs = [pair for pair in permutations(other_paths[:2], 2) if is_label_file_for(*pair)]
    if len(other_paths) == 2 and labelled_pairs:
        label_path, data_path = labelled_pairs[0]
        _open_data(session, window, data_path, weight_paths, label_path)
    elif len(other_paths) > 1:
        session.notifications.show_error(
            _("Open one project or data file at a time, with any weights that belong to it.")
        )
    elif other_paths and kinds[other_paths[0]] == "data":
        _open_data(session, window, other_paths[0], weight_paths)
    elif other_paths:
        _open_project(session, window, other_paths[0], weight_paths)
    elif len(weight_paths) == 1 and detect_model_format(weight_paths[0]):
        open_model_file(session, weight_paths[0], needs_current_data=needs_current_data)
    elif weight_paths:
        _open_weights(session, weight_paths)


def _open_project(session: Session, window: QWidget, path: Path, weight_paths: Sequence[Path]) -> None:
    from nnviz.io.project_file import read_project

    digest = compute_digest(path)

    def on_project_read(project: Project) -> None:
        session.document.open_project(project, Origin(project, path, digest=digest))
        preferences.add_recent_file(path)
        open_files(session, window, weight_paths, needs_current_data=True)

    session.jobs.start_job(
        _("Reading…"), read_project, path, on_success=on_project_read, is_synchronous=is_small_input(path)
    )


def _open_data(
    session: Session,
    window: QWidget,
    source: Path | str,
    weight_paths: Sequence[Path],
    label_path: Path | None = None,
) -> None:
    from nnviz.ui.dialogs.preview import PreviewDialog

    def on_accepted(project: Project) -> None:
        session.document.open_project(project)
        if isinstance(source, Path):
            preferences.add_recent_file(source)
        open_files(session, window, weight_paths, needs_current_data=True)

    PreviewDialog(
        session.jobs, session.notifications, session.view_options.theme, window, source, on_accepted
    ).read_source(ReadOptions(labels=label_path))


def _open_weights(session: Session, source: Sequence[Path] | str, classes: tuple[str, ...] = ()) -> None:
    """Load weights into the current project. If they do not match its data, offer to open them alone."""
    document, project = session.document, session.document.project

    def apply_result(result: tuple[Project, tuple[str, ...]] | AmbiguousClassesError) -> None:
        if isinstance(result, AmbiguousClassesError):
            actions = tuple(
                (
                    _("Labels count from {first}").format(first=names[0]),
                    partial(_open_weights, session, source, names),
                )
                for names in result.candidates
            )
            session.notifications.show_notice(Notice(result.question, actions))
        elif document.project.data is project.data:
            loaded_project, notes = result
            document.apply_edit(
                _("Load weights"),
                lambda current_project: replace(
                    loaded_project,
                    settings=current_project.settings.with_changes(auto_lambda=False),
                    mistakes=current_project.mistakes,
                ),
                resets_run=True,
            )
            if notes:
                session.notifications.show_notice(Notice(" ".join(notes)))
        else:
            session.notifications.show_error(
                _("The data changed while the weights were being read. Open the weights again.")
            )

    def open_without_data() -> None:
        session.jobs.start_job(_("Reading…"), load_weights_project, source, on_success=document.open_project)

    def on_mismatch(message: str) -> None:
        session.notifications.show_notice(
            Notice(message, ((_("Open them by themselves"), open_without_data),), is_error=True)
        )

    session.jobs.start_job(
        _("Reading…"), load_weights, project, source, classes, on_success=apply_result, on_error=on_mismatch
    )
