"""The dialog Homework ▸ Create exercises."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from nnviz.errors import InputError
from nnviz.exercises.creation import COMBINED_SHEETS_NAME, check_output_directory, create_exercises
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import EXERCISE_TYPES
from nnviz.exercises.roster import read_roster
from nnviz.export.exercises.rendering import render_exercises
from nnviz.i18n import _, ngettext
from nnviz.io.arrays.literals import parse_number
from nnviz.nn.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS
from nnviz.nn.architecture import Architecture
from nnviz.nn.arguments import check_layer_sizes
from nnviz.notation.notations import NOTATIONS, get_notation, use_notation
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.dialogs.exercises.base import JobDialog, PathField, create_field
from nnviz.ui.dialogs.new_project import parse_layer_sizes
from nnviz.ui.widgets.controls import KeyedComboBox, create_row, set_properties

MAX_DEFAULT_SEED = 10**9  # the default is random, because anyone who knows the seed can recreate the keys


def _create_for_roster(
    roster_arguments: tuple[Path, str | None, str | None],
    options: ExerciseOptions,
    notation_id: str,
    directory: Path,
    overwrite: bool,
    on_progress: Callable[[float], None],
) -> tuple[int, list[str]]:
    """Return the number of students, and the notes for the teacher."""
    notes: list[str] = []
    students = read_roster(*roster_arguments, notes.append)
    with use_notation(NOTATIONS[notation_id]):
        notes += create_exercises(students, options, directory, render_exercises, overwrite, on_progress)
    return len(students), notes


def _parse_optional_number(field: QLineEdit) -> float | None:
    return parse_number(field.text()) if field.text().strip() else None


class CreationDialog(JobDialog):
    def __init__(self, project: Project, jobs: JobRunner, window: QWidget) -> None:
        super().__init__("creation_dialog", _("Create exercises"), _("Create"), jobs, window)
        self._project = project
        self.roster_field = PathField(
            "roster",
            _("Roster"),
            {_("Choose…"): lambda start: QFileDialog.getOpenFileName(self, _("Roster"), start, "")[0]},
        )
        self.roster_field.field.setPlaceholderText(_("A table with a column “id”."))
        self.id_column_field = create_field("id_column", _("Column of identifiers"), _("auto"))
        self.encoding_field = create_field("roster_encoding", _("Text encoding"), _("auto"))
        self.type_combo = self._create_combo(
            "exercise_type", _("Exercise"), {key: _(value.title) for key, value in EXERCISE_TYPES.items()}
        )
        self.type_combo.set_selection(ExerciseOptions.type_id)
        self._create_network_controls()
        self.notation_combo = self._create_combo(
            "exercise_notation", _("Notation"), {key: _(value.title) for key, value in NOTATIONS.items()}
        )
        self.notation_combo.set_selection(get_notation().id)
        self.title_field = create_field("exercise_title", _("Heading"))
        self.seed_field = create_field(
            "exercise_seed", _("Seed"), text=str(secrets.randbelow(MAX_DEFAULT_SEED))
        )
        self.directory_field = PathField(
            "exercise_directory",
            _("Output directory"),
            {
                _("Choose…"): lambda start: QFileDialog.getExistingDirectory(
                    self, _("Output directory"), start
                )
            },
        )
        controls = (
            *(self.roster_field, self.id_column_field, self.encoding_field, self.type_combo),
            *(self.network_combo, self.sizes_field, self.functions_row, self.lambda_field, self.alpha_field),
            *(self.notation_combo, self.title_field, self.seed_field, self.directory_field),
        )
        for control in controls:
            self.add_row(control)
        self.roster_field.field.textChanged.connect(self._set_default_directory)
        self._update_controls()
        self.status_label.setText(
            _("The same roster and seed give the same variants. Keep the seed private.")
        )
        self.roster_field.setFocus()

    def _create_combo(self, name: str, title: str, options: dict[str, str]) -> KeyedComboBox:
        return set_properties(
            KeyedComboBox(title, lambda _key: self._update_controls(), options), objectName=name
        )

    def _create_network_controls(self) -> None:
        sources = {
            "default": _("the exercise’s own"),
            "open": _("the open network, with new weights"),
            "custom": _("other sizes and functions"),
        }
        self.network_combo = self._create_combo("exercise_network", _("Network"), sources)
        self.sizes_field = create_field("exercise_sizes", _("Units in each layer"), text="2-2-1")
        self.hidden_combo, self.output_combo = (
            self._create_combo(name, title, {key: _(ACTIVATIONS[key].title) for key in keys})
            for name, title, keys in (
                ("exercise_activation", _("Hidden units"), HIDDEN_ACTIVATIONS),
                ("exercise_output", _("Output"), OUTPUT_ACTIVATIONS),
            )
        )
        losses = {"cross-entropy": _("cross-entropy"), "squared": _("squared error")}
        self.loss_combo = self._create_combo("exercise_cost", _("Cost"), losses)
        self.functions_row = set_properties(
            QWidget(),
            accessibleName=_("Hidden units, output, cost"),
            layout=create_row(self.hidden_combo, self.output_combo, self.loss_combo),
        )
        self.lambda_field = create_field("exercise_lambda", _("Regularisation"), _("auto"))
        self.alpha_field = create_field("exercise_alpha", _("Learning rate"), _("auto"))

    def _set_default_directory(self, roster_name: str) -> None:
        field = self.directory_field.field
        if field.text() in ("", field.property("suggestion")):
            field.setText(str(Path(roster_name.strip().strip('"')).parent / "exercises"))
            field.setProperty("suggestion", field.text())

    def _update_controls(self) -> None:
        exercise_type = EXERCISE_TYPES[self.type_combo.current_key]
        has_network = "architecture" in exercise_type.option_names
        is_custom = has_network and self.network_combo.current_key == "custom"
        for control, is_visible in (
            (self.network_combo, has_network),
            (self.sizes_field, is_custom),
            (self.functions_row, is_custom),
            (self.lambda_field, "lam" in exercise_type.option_names),
            (self.alpha_field, "alpha" in exercise_type.option_names),
        ):
            self.form.setRowVisible(control, is_visible)
        if self.output_combo.current_key == "linear":
            self.loss_combo.set_selection("squared")
        self.title_field.setPlaceholderText(_(exercise_type.title))
        self.form.activate()
        self.body_layout.activate()
        self.resize(self.width(), self.sizeHint().height())

    def _read_options(self) -> ExerciseOptions:
        if not (seed_text := self.seed_field.text().strip()).isdecimal():
            raise InputError(_("The seed is a whole number, such as 1."))
        options = ExerciseOptions(
            self.type_combo.current_key, int(seed_text), title=self.title_field.text().strip()
        )
        option_names = EXERCISE_TYPES[options.type_id].option_names
        source = self.network_combo.current_key if "architecture" in option_names else "default"
        if source == "open":
            with use_notation(NOTATIONS[self.notation_combo.current_key]):
                options = options.with_project(self._project)
        elif source == "custom":
            sizes = tuple(parse_layer_sizes(self.sizes_field.text()))
            check_layer_sizes(sizes)
            functions = (
                combo.current_key for combo in (self.hidden_combo, self.output_combo, self.loss_combo)
            )
            options = replace(options, architecture=Architecture.from_sizes(sizes, *functions))
        if "lam" in option_names and (lam := _parse_optional_number(self.lambda_field)) is not None:
            options = replace(options, lam=lam)
        if "alpha" in option_names and (alpha := _parse_optional_number(self.alpha_field)) is not None:
            options = replace(options, alpha=alpha)
        return options

    def start_work(self) -> None:
        roster_path, options = self.roster_field.get_path(), self._read_options()
        directory = self.directory_field.get_path()
        id_column, encoding = (f.text().strip() or None for f in (self.id_column_field, self.encoding_field))
        overwrite = self.confirm_overwrite(partial(check_output_directory, directory))
        self.start_job(
            _("Creating the exercises…"),
            _create_for_roster,
            *(
                (roster_path, id_column, encoding),
                options,
                self.notation_combo.current_key,
                directory,
                overwrite,
            ),
            output_directory=directory,
            on_success=lambda result: self._show_result(directory, *result),
            staged_directory=directory,
        )

    def _show_result(self, directory: Path, count: int, notes: list[str]) -> None:
        message = ngettext("Wrote {count} variant to {path}", "Wrote {count} variants to {path}", count)
        advice = _("Print {name}. Keep keys/ and moodle.xml from the students.").format(
            name=COMBINED_SHEETS_NAME
        )
        self.show_status("\n".join([message.format(count=count, path=directory), advice, *notes]), "")
