"""Saving the project, and asking about unsaved work."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from nnviz.i18n import _
from nnviz.io.digest import compute_digest
from nnviz.presets import get_display_title
from nnviz.ui import preferences
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.models.document import Document
from nnviz.ui.models.state import State

_FORMAT_NAMES = {
    ".tex": "LaTeX",
    ".tikz": "TikZ",
    ".md": "Markdown",
    ".py": "Python",
    ".m": "Octave",
    ".mat": "MATLAB",
    ".npz": "numpy",
}
Button = QMessageBox.StandardButton


def prompt_save_path(
    window: QWidget, title: str, state: State, suffixes: tuple[str, ...], stem_suffix: str = ""
) -> Path | None:
    """Return the chosen path, or None. The proposed name is that of `state`, followed by `stem_suffix`."""
    suffix_by_filter = {
        f"{_FORMAT_NAMES.get(suffix, suffix[1:].upper())} (*{suffix})": suffix for suffix in suffixes
    }
    stem_parts = "".join(
        character if character.isalnum() else " " for character in get_display_title(state.project)
    ).split()
    initial_path = state.origin.path or preferences.get_last_directory() / (
        "-".join(stem_parts).lower() or "network"
    )
    initial_path = initial_path.with_stem(initial_path.stem + stem_suffix)
    name, selected_filter = QFileDialog.getSaveFileName(
        window,
        title,
        str(initial_path.with_suffix(suffixes[0] if len(suffixes) == 1 else "")),
        ";;".join(suffix_by_filter),
    )
    if not name:
        return None
    if Path(name).suffix.lower() in suffixes:
        return Path(name)
    # The dialog did not confirm overwriting this name.
    path = Path(name + suffix_by_filter.get(selected_filter, suffixes[0]))
    question = _("“{path}” exists. Replace it?").format(path=path.name)
    return (
        path
        if not path.exists() or _prompt_user(window, question, Button.Yes | Button.No) == Button.Yes
        else None
    )


def _prompt_user(
    window: QWidget, question: str, buttons: Button, labels: dict[Button, str] | None = None
) -> Button:
    message_box = QMessageBox(
        QMessageBox.Icon.NoIcon, "nnviz", question, buttons, window, textFormat=Qt.TextFormat.PlainText
    )
    button_labels = {
        Button.Save: _("Save"),
        Button.Discard: _("Discard"),
        Button.Cancel: _("Cancel"),
        Button.Yes: _("Yes"),
        Button.No: _("No"),
    } | (labels or {})
    for button in message_box.buttons():
        button.setText(button_labels[message_box.standardButton(button)])
    message_box.setDefaultButton(
        Button.Save if Button.Save in buttons else Button.No
    )  # Enter never destroys data
    answer = Button(message_box.exec())
    message_box.deleteLater()
    return answer


def _choose_save_path(
    jobs: JobRunner, window: QWidget, state: State, *, prompts_for_path: bool
) -> Path | None:
    """Return the path for `state`, or None to cancel. Prompt before replacing a file modified elsewhere."""
    path = state.origin.path
    if path and not prompts_for_path:
        # A running save has passed this check, and may have replaced the file already.
        if jobs.is_writing(path) or compute_digest(path) in (state.origin.digest, None):
            return path
        question = _(
            "“{name}” has changed on disk since this window opened or saved it. "
            "Replacing it discards those changes."
        ).format(name=path.name)
        labels = {Button.Save: _("Save as…"), Button.Discard: _("Replace")}
        answer = _prompt_user(window, question, Button.Save | Button.Discard | Button.Cancel, labels)
        if answer != Button.Save:
            return path if answer == Button.Discard else None
    return prompt_save_path(window, _("Save"), state, (".nnviz",))


def save_document(
    document: Document,
    jobs: JobRunner,
    window: QWidget,
    *,
    prompts_for_path: bool = False,
    state: State | None = None,
    on_success: Callable[[], object] = tuple,
) -> None:
    from nnviz.io.project_file import save_project

    state = state or document.state
    if state.origin.host_state and not (state.is_unsaved or prompts_for_path):
        # An unmodified slide is displayed: save the slides without replacing the file's own project.
        state = replace(state.origin.host_state, deck=state.deck)
    project = state.stored_project
    path = _choose_save_path(jobs, window, state, prompts_for_path=prompts_for_path)
    if path is None:
        return

    def on_saved(_result: None) -> None:
        preferences.add_recent_file(path)
        document.mark_saved(state, path)
        on_success()

    projects = [project, *(slide.project for slide in project.slides)]
    is_small = sum(entry.data.values.size + len(entry.network.weights) for entry in projects) < 500_000
    jobs.start_job(
        _("Saving…"),
        save_project,
        project,
        path,
        on_success=on_saved,
        is_synchronous=is_small,
        output_path=path,
    )


def confirm_close(
    document: Document,
    jobs: JobRunner,
    window: QWidget,
    unsaved_states: list[State],
    retry: Callable[[list[State]], object],
) -> bool:
    """Prompt once for all `unsaved_states`, and return whether the window can close now.

    If a save is started or running, return False and call `retry(discarded_states)` after all succeed.
    """
    if jobs.call_after_write(lambda: retry([])):
        return False
    if not unsaved_states:
        return True
    states_to_save = _choose_states_to_save(window, unsaved_states)
    if not states_to_save:
        return states_to_save is not None

    def save_state(index: int) -> None:
        if index < len(states_to_save):
            state = states_to_save[index]
            save_document(document, jobs, window, state=state, on_success=lambda: save_state(index + 1))
        else:
            retry([state for state in unsaved_states if state not in states_to_save])

    save_state(0)
    return False


def _choose_states_to_save(window: QWidget, states: list[State]) -> list[State] | None:
    """Return the subset of `states` to save before closing, or None to cancel."""
    if len(states) > 1:
        from nnviz.ui.dialogs.unsaved_projects import prompt_for_projects_to_save

        return prompt_for_projects_to_save(window, states)
    question = _("Save your changes to “{name}”?").format(name=states[0].name)
    answer = _prompt_user(window, question, Button.Save | Button.Discard | Button.Cancel)
    return states if answer == Button.Save else [] if answer == Button.Discard else None
