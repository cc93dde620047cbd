"""Every command of the window, in one table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QApplication, QWidget

from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.ui.action_registry import Command, Key
from nnviz.ui.actions import edits, exporting, layers, opening, predicting, saving, slides
from nnviz.ui.models.undo_stack import Change
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.panel_registry import PANELS
from nnviz.ui.session import Session
from nnviz.ui.workspace import Workspace


def create_commands(
    session: Session,
    window: QWidget,
    workspace: Workspace,
    *,
    set_presentation_mode: Callable[[bool], None],
    reset_layout: Callable[[], None],
) -> dict[str, Command]:
    view_options = session.view_options
    document, stepper, training = session.document, session.stepper, session.training

    def is_dense() -> bool:
        return document.project.network.architecture.is_dense

    def bind_to_selection(
        element_type: type, callback: Callable[[Any], Any], first_layer: int = 1, *, needs_dense: bool = False
    ) -> dict[str, Any]:
        """Return the Command arguments that call `callback` on a selection of type `element_type`."""

        def is_applicable() -> bool:
            selection = session.selection.element
            return (
                selection is not None
                and isinstance(selection, element_type)
                and selection.j > 0
                and selection.l >= first_layer
                and (is_dense() or not needs_dense)
            )

        return {
            "run": lambda: is_applicable() and callback(session.selection.element),
            "is_enabled": is_applicable,
        }

    def with_training_paused(callback: Callable[[], Any]) -> Callable[[], None]:
        def pause_and_call() -> None:
            training.pause_training()
            callback()

        return pause_and_call

    def toggle_playback() -> None:
        stepper.pause_playback() if stepper.is_playing else with_training_paused(stepper.start_playback)()

    def show_dialog(name: str) -> None:
        from nnviz.ui.dialogs import expression, help

        if name == "expression":
            expression.ExpressionDialog(document, session.jobs, window).open()
        elif name == "shortcuts":
            help.show_shortcuts(window, session.actions.values())
        else:
            help.show_about(window)

    def show_new_project_dialog() -> None:
        from nnviz.ui.dialogs.new_project import NewProjectDialog

        NewProjectDialog(document, session.selection, window).open()

    def show_creation_dialog() -> None:
        from nnviz.ui.dialogs.exercises.creation import CreationDialog

        CreationDialog(document.project, session.jobs, window).open()

    def show_grading_dialog() -> None:
        from nnviz.ui.dialogs.exercises.grading import GradingDialog

        GradingDialog(session.jobs, view_options.theme, window).open()

    def create_pane_command(spec: PanelSpec) -> Command:
        return Command(
            _(spec.menu_text),
            lambda: view_options.show_pane(spec.name, spec.name not in view_options.panes),
            spec.shortcuts,
            is_enabled=lambda: (
                spec.supports_network(document.project)
                and (spec.name != "more" or session.lesson_controller.controls is None)
            ),
            is_checked=lambda: spec.name in view_options.panes,
        )

    def format_undo_label(verb: str, changes: list[Change]) -> str:
        return _("{heading}: {title}").format(heading=verb, title=changes[-1].text) if changes else verb

    def get_visible_panes() -> frozenset[str]:
        """Return the names of the panes whose tabs are current, and "step" if the step card is visible."""
        names = {pane.spec.name for pane in workspace.findChildren(Pane) if pane.isVisibleTo(workspace)}
        return frozenset(names | ({"step"} if workspace.step_card.isVisibleTo(workspace) else set()))

    def get_insertion_layer() -> int:
        last_layer = session.document.project.network.L - 1
        return min(session.selection.element.l, last_layer) if session.selection.element else last_layer

    return {
        "new": Command(_("New…"), show_new_project_dialog, (Key.New,)),
        "open_directory": Command(
            _("Open a directory of images…"), partial(opening.choose_image_directory, session, window)
        ),
        "open": Command(_("Open…"), partial(opening.choose_files, session, window), (Key.Open,)),
        "paste": Command(
            _("Paste data"),
            lambda: opening.open_mime_data(session, window, QApplication.clipboard().mimeData()),
            ("Ctrl+Shift+V",),
        ),
        "save": Command(
            _("Save"), partial(saving.save_document, document, session.jobs, window), (Key.Save,)
        ),
        "save_as": Command(
            _("Save as…"),
            partial(saving.save_document, document, session.jobs, window, prompts_for_path=True),
            ("Ctrl+Shift+S",),
        ),
        "copy_diagram": Command(
            _("Copy the diagram"), partial(exporting.copy_figure, session, "diagram"), ("Ctrl+Shift+C",)
        ),
        "copy_step": Command(_("Copy the present step"), partial(exporting.copy_figure, session, "step")),
        "copy_cost": Command(_("Copy the plot of @cost"), partial(exporting.copy_figure, session, "cost")),
        "copy_boundary": Command(
            _("Copy the decision boundary"), partial(exporting.copy_figure, session, "boundary")
        ),
        "quit": Command(_("Quit"), window.close, ("Ctrl+Q",)),
        "undo": Command(
            lambda: format_undo_label(_("Undo"), document.undo_stack.undo_changes),
            with_training_paused(document.undo),
            (Key.Undo,),
            lambda: document.undo_stack.undo_changes,
        ),
        "redo": Command(
            lambda: format_undo_label(_("Redo"), document.undo_stack.redo_changes),
            with_training_paused(document.redo),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            lambda: document.undo_stack.redo_changes,
        ),
        "expression": Command(_("From an expression…"), partial(show_dialog, "expression"), ("Ctrl+E",)),
        "randomize": Command(_("Randomize"), training.initialize_weights, ("Ctrl+R",)),
        "zero": Command(
            _("Set all weights to 0"), partial(training.initialize_weights, "zero"), ("Ctrl+Shift+R",)
        ),
        "add_unit": Command(
            _("Add a unit to this layer"),
            shortcuts=("Ctrl+U",),
            **bind_to_selection(Unit, lambda unit: edits.add_unit(document, unit.l), needs_dense=True),
        ),
        "remove": Command(
            _("Remove this unit"),
            shortcuts=("Del", "Backspace"),
            **bind_to_selection(Unit, partial(edits.remove_unit, document), needs_dense=True),
        ),
        "add_layer": Command(
            _("Add a hidden layer"),
            lambda: edits.add_layer(document, get_insertion_layer()),
            ("Ctrl+Shift+U",),
            is_dense,
        ),
        "insert_layer": Command(
            _("Insert a layer of any type…"),
            lambda: layers.show_layer_dialog(session, window, get_insertion_layer() + 1, is_new=True),
            ("Ctrl+I",),
        ),
        "edit_layer": Command(
            _("Change this layer…"),
            shortcuts=("Ctrl+Shift+I",),
            **bind_to_selection(
                Unit, lambda unit: layers.show_layer_dialog(session, window, unit.l, is_new=False), 2
            ),
        ),
        "remove_layer": Command(
            _("Remove this layer"),
            **bind_to_selection(Unit, lambda unit: edits.remove_layer(document, unit.l), 2),
        ),
        "sharpen": Command(
            _("Sharpen: double its weights"),
            shortcuts=("Ctrl+D",),
            **bind_to_selection(
                Unit, lambda unit: edits.scale_unit_weights(document, unit, 2), 2, needs_dense=True
            ),
        ),
        "soften": Command(
            _("Soften: halve its weights"),
            shortcuts=("Ctrl+Shift+D",),
            **bind_to_selection(
                Unit, lambda unit: edits.scale_unit_weights(document, unit, 0.5), 2, needs_dense=True
            ),
        ),
        "lock": Command(
            _("Lock this weight"),
            shortcuts=("Ctrl+L",),
            is_checked=lambda: session.selection.element in session.document.project.locks,
            **bind_to_selection(Weight, partial(edits.toggle_lock, document)),
        ),
        "cut": Command(
            _("Cut this edge"),
            shortcuts=("Ctrl+K",),
            **bind_to_selection(Weight, partial(edits.cut_edge, document)),
        ),
        "train": Command(
            lambda: _("Pause") if training.is_running else _("Train"),
            training.toggle_training,
            ("Ctrl+T", "F9"),
            get_icon_name=lambda: "pause" if training.is_running else "play",
        ),
        "play": Command(
            lambda: _("Pause") if stepper.is_playing else _("Play"),
            toggle_playback,
            ("Ctrl+P", "F8"),
            get_icon_name=lambda: "pause" if stepper.is_playing else "play",
        ),
        "step_forward": Command(
            _("Step forward"),
            with_training_paused(stepper.step_forward),
            ("PgDown", "]"),
            get_icon_name=lambda: "forward",
        ),
        "step_back": Command(
            _("Step back"),
            with_training_paused(stepper.step_back),
            ("PgUp", "["),
            get_icon_name=lambda: "back",
        ),
        "skip": Command(
            _("Skip to the end of the examples"), with_training_paused(stepper.skip_examples), ("Ctrl+]",)
        ),
        "predict": Command(
            _("Predict…"),
            with_training_paused(partial(predicting.show_prediction_dialog, session, window)),
            ("Ctrl+Shift+P",),
        ),
        "check_gradient": Command(
            _("Check the gradient"), with_training_paused(session.gradient_check.start_check), ("Ctrl+G",)
        ),
        "homework": Command(
            _("Check my homework"),
            partial(session.view_options.show_pane, "homework"),
            ("Ctrl+Shift+G",),
            is_dense,
        ),
        "open_code": Command(
            _("Open my code…"), partial(opening.choose_code_file, session, window), ("Ctrl+Shift+O",)
        ),
        "show_code": Command(_("Show my code"), session.code_check.show_pane),
        "check_code": Command(
            _("Run and check my code"),
            session.code_check.start_check,
            ("Ctrl+Shift+K",),
            lambda: session.code_check.source and "code" in view_options.panes,
        ),
        **{spec.name: create_pane_command(spec) for spec in PANELS if spec.menu_text},
        "create_exercises": Command(_("Create exercises…"), show_creation_dialog),
        "grade_submissions": Command(_("Grade submissions…"), show_grading_dialog),
        "pin": Command(
            _("Pin this run"),
            session.comparison.pin_run,
            is_enabled=lambda: len(document.state.history.costs),
        ),
        "unpin": Command(
            _("Clear the pinned runs"),
            session.comparison.clear_runs,
            is_enabled=lambda: session.comparison.pinned_runs,
        ),
        "sweep_alpha": Command(
            _("Try five values of @learning_rate"),
            partial(session.comparison.run_sweep, "alpha"),
            is_enabled=lambda: not session.document.project.settings.has_line_search,
        ),
        "sweep_lambda": Command(
            _("Try four values of @regularization"), partial(session.comparison.run_sweep, "lam")
        ),
        "sweep_optimizer": Command(
            _("Try every optimiser"), partial(session.comparison.run_sweep, "optimizer")
        ),
        "sweep_init": Command(
            _("Zero start against random start"), partial(session.comparison.run_sweep, "init")
        ),
        "symbols": Command(
            _("Symbols on the diagram"),
            lambda: view_options.set_symbols(not view_options.has_symbols),
            ("Ctrl+Shift+Y",),
            is_checked=lambda: view_options.has_symbols,
        ),
        "zoom_in": Command(_("Zoom in"), lambda: workspace.canvas.zoom_by(1.4), ("Ctrl+=", "Ctrl++")),
        "zoom_out": Command(_("Zoom out"), lambda: workspace.canvas.zoom_by(1 / 1.4), ("Ctrl+-",)),
        "fit": Command(_("Fit"), lambda: workspace.canvas.reset_zoom(), ("Ctrl+0",)),
        "present": Command(
            _("Presentation mode"),
            lambda: set_presentation_mode(not session.view_options.is_presenting),
            ("F5",),
            is_checked=lambda: session.view_options.is_presenting,
        ),
        "maximize_pane": Command(
            lambda: _("Restore the panes") if view_options.maximized_pane else _("Maximize this pane"),
            workspace.navigator.toggle_maximized,
            ("F11", "Ctrl+Shift+F"),
        ),
        "next_pane": Command(_("Next pane"), partial(workspace.navigator.move_focus, 1), ("F6",)),
        "previous_pane": Command(
            _("Previous pane"), partial(workspace.navigator.move_focus, -1), ("Shift+F6",)
        ),
        "focus_goal": Command(
            _("Go to the lesson’s goal"),
            workspace.focus_lesson_goal,
            ("F7",),
            lambda: session.lesson_controller.attempt or session.practice.attempt,
        ),
        "add_slide": Command(
            _("Save as a scene…"),
            lambda: slides.prompt_new_slide(session, window, get_visible_panes()),
            ("Ctrl+B",),
        ),
        "slide_list": Command(
            _("Arrange the scenes…"),
            partial(slides.show_slide_list, session, window, get_visible_panes, workspace),
            ("Ctrl+Shift+B",),
        ),
        **{
            name: Command(
                text,
                partial(session.slide_controller.show_adjacent_slide, offset),
                (shortcut,),
                lambda: session.slide_controller.slides,
            )
            for name, text, offset, shortcut in (
                ("next_slide", _("Next scene"), 1, "Ctrl+PgDown"),
                ("previous_slide", _("Previous scene"), -1, "Ctrl+PgUp"),
            )
        },
        "reset_layout": Command(_("Reset the layout"), reset_layout),
        "welcome": Command(_("Getting started"), partial(session.notifications.set_welcome_visible, True)),
        "shortcuts": Command(_("Keyboard shortcuts"), partial(show_dialog, "shortcuts"), ("F1",)),
        "about": Command(_("About nnviz"), partial(show_dialog, "about")),
    }
