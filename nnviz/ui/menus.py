"""The menu bar, and the menu of presets."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from nnviz.i18n import LANGUAGES, N_, _
from nnviz.nn.mistakes import MISTAKES
from nnviz.notation.mistake_texts import get_mistake_title, list_applicable_mistakes
from nnviz.notation.notations import NOTATIONS
from nnviz.presets import PRESETS
from nnviz.ui import preferences
from nnviz.ui.actions import edits, exporting, opening
from nnviz.ui.controllers import lessons
from nnviz.ui.models.view_options import ViewOptions
from nnviz.ui.panel_registry import PANELS
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import escape_mnemonics

_MENUS = {
    N_("&File"): "new presets open open_directory recent paste | save save_as export | quit",
    N_("&Edit"): "undo redo | copy_diagram copy_step copy_cost copy_boundary",
    N_("&Network"): (
        "randomize zero expression | add_layer insert_layer edit_layer remove_layer add_unit remove | "
        "sharpen soften lock cut"
    ),
    N_("&Run"): (
        "train predict | play step_forward step_back skip | "
        "pin sweep_alpha sweep_lambda sweep_optimizer sweep_init unpin"
    ),
    N_("&Debug"): "check_gradient mistakes",
    N_(
        "H&omework"
    ): "practice homework | open_code show_code check_code | create_exercises grade_submissions",
    N_("&Lessons"): "",
    N_("&Scenes"): "add_slide slide_list | next_slide previous_slide",
    N_("&View"): (
        "pane_commands panes | maximize_pane next_pane previous_pane reset_layout | "
        "symbols zoom_in zoom_out fit | present notation theme language"
    ),
    N_("&Help"): "welcome shortcuts about",
}


def _create_lazy_menu(title: str, parent: QWidget, populate: Callable[[QMenu], None]) -> QMenu:
    """Create a menu that calls `populate` each time it opens, so it is current and free at start-up."""
    menu = QMenu(title, parent)
    menu.addAction("…").setEnabled(False)  # macOS hides an empty menu, which then never emits aboutToShow

    def rebuild_menu() -> None:
        menu.clear()
        populate(menu)
        for action in menu.actions():
            action.setMenuRole(QAction.MenuRole.NoRole)  # macOS would move a lesson titled "About …"

    menu.aboutToShow.connect(rebuild_menu)
    return menu


def _add_checkable_action(menu: QMenu, text: str, is_checked: bool, on_trigger: Callable[[], Any]) -> None:
    action = menu.addAction(escape_mnemonics(text), on_trigger)
    action.setCheckable(True)
    action.setChecked(is_checked)


def create_presets_menu(session: Session, parent: QWidget) -> QMenu:
    menu = QMenu(_("Presets"), parent)
    groups: dict[str, QMenu] = {}
    for name, preset in PRESETS.items():
        if preset.group not in groups:
            groups[preset.group] = menu.addMenu(_(preset.group))
        groups[preset.group].addAction(
            _(preset.title), partial(opening.open_preset, session.document, name)
        ).setData(name)
    # Decompressing the digits takes several frames, so preload them when their submenu opens.
    preload_digits = partial(
        session.document.executor.submit_task,
        "digits",
        PRESETS["digits"].create_project,
        lambda project: None,
    )
    groups[PRESETS["digits"].group].aboutToShow.connect(preload_digits)
    menu.addSeparator()
    menu.addActions([session.actions["expression"], session.actions["open"]])
    return menu


def _set_pane_preference(view_options: ViewOptions, name: str, is_visible: bool) -> None:
    hidden_panes = set(preferences.get_preference("layout/hidden", []))
    preferences.set_preference(
        "layout/hidden", sorted(hidden_panes - {name} if is_visible else hidden_panes | {name})
    )
    view_options.show_pane(name, is_visible)


def _add_pane_commands(menu: QMenu, session: Session) -> None:
    menus_by_title = {"": menu}
    for spec in PANELS:
        if spec.menu_text:
            if spec.submenu not in menus_by_title:
                menus_by_title[spec.submenu] = menu.addMenu(_(spec.submenu))
                menus_by_title[spec.submenu].menuAction().setMenuRole(QAction.MenuRole.NoRole)
            menus_by_title[spec.submenu].addAction(session.actions[spec.name])


def create_menu_bar(
    session: Session, window: QWidget, preset_menu: QMenu, apply_preference: Callable[[str, str], None]
) -> QMenuBar:
    bar = QMenuBar()

    def populate_recent_files(menu: QMenu) -> None:
        for path in preferences.get_recent_files():
            menu.addAction(escape_mnemonics(str(path)), partial(opening.open_files, session, window, [path]))
        if menu.isEmpty():
            menu.addAction(_("Nothing yet")).setEnabled(False)

    def populate_exports(menu: QMenu) -> None:
        from nnviz.export.registry import EXPORTS

        # The macOS menu bar parses the text after a tab as a shortcut.
        template = "{} ({})…" if bar.isNativeMenuBar() else "{}…\t{}"
        for export_name, kind in EXPORTS.items():
            menu.addAction(
                template.format(_(kind.title), " ".join(kind.suffixes[:4])),
                partial(exporting.export_file, session, window, export_name),
            ).setEnabled(
                kind.supports_network(session.document.project.network) and not session.practice.attempt
            )

    def populate_mistakes(menu: QMenu) -> None:

        enabled_mistakes = session.document.project.mistakes
        visible_mistakes = enabled_mistakes.union(list_applicable_mistakes(session.view_options.notation))
        for name in filter(visible_mistakes.__contains__, MISTAKES):
            _add_checkable_action(
                menu,
                get_mistake_title(name),
                name in enabled_mistakes,
                partial(edits.set_mistakes, session.document, enabled_mistakes ^ {name}),
            )

    def populate_lessons(menu: QMenu) -> None:
        from nnviz.lessons.markup import localize_text
        from nnviz.lessons.schema import load_builtin_lessons

        for number, (path, lesson) in enumerate(load_builtin_lessons().items(), 1):
            title = f"{number}. {localize_text(lesson.title)}"
            _add_checkable_action(
                menu,
                title,
                lessons.is_lesson_finished(path),
                partial(session.lesson_controller.start_lesson, path),
            )
        menu.addSeparator()
        menu.addAction(session.actions["focus_goal"])
        menu.addAction(_("Open a lesson…"), partial(opening.choose_lesson, session.lesson_controller, window))
        menu.addAction(_("Leave the lesson"), session.lesson_controller.leave_lesson).setEnabled(
            bool(session.lesson_controller.attempt)
        )

    def populate_practice(menu: QMenu) -> None:
        from nnviz.exercises.registry import EXERCISE_TYPES

        for type_id, exercise_type in EXERCISE_TYPES.items():
            menu.addAction(_(exercise_type.title), partial(session.practice.start_exercise, type_id))
        menu.addSeparator()
        menu.addAction(_("Stop practising"), session.practice.stop_practice).setEnabled(
            bool(session.practice.attempt)
        )

    def populate_panes(menu: QMenu) -> None:
        for spec in PANELS:
            if (
                spec.is_default
                and spec.has_content(session.document.project)
                and not session.practice.attempt
            ):
                is_visible = spec.name in session.view_options.panes
                toggle_pane = partial(_set_pane_preference, session.view_options, spec.name, not is_visible)
                _add_checkable_action(menu, _(spec.title), is_visible, toggle_pane)

    def populate_preference(key: str, labels: dict[str, str], menu: QMenu) -> None:
        for value, name in ({"system": _("As the system")} | labels).items():
            _add_checkable_action(
                menu,
                name,
                preferences.get_preference(key, "system") == value,
                partial(apply_preference, key, value),
            )

    def populate_notations(menu: QMenu) -> None:
        for notation in NOTATIONS.values():
            _add_checkable_action(
                menu,
                _(notation.title),
                notation is session.view_options.notation,
                partial(session.notation_controller.choose_notation, notation.id),
            )
            menu.actions()[-1].setData(notation.id)

    themes = {"light": _("Light"), "dark": _("Dark")}
    submenus = {
        "presets": preset_menu,
        "recent": _create_lazy_menu(_("Recent files"), bar, populate_recent_files),
        "export": _create_lazy_menu(_("Export"), bar, populate_exports),
        "mistakes": _create_lazy_menu(_("Make a classic mistake"), bar, populate_mistakes),
        "practice": _create_lazy_menu(_("Practise"), bar, populate_practice),
        "panes": _create_lazy_menu(_("Panes"), bar, populate_panes),
        "notation": _create_lazy_menu(_("Notation"), bar, populate_notations),
        "theme": _create_lazy_menu(_("Theme"), bar, partial(populate_preference, "theme", themes)),
        "language": _create_lazy_menu(
            "Language 语言", bar, partial(populate_preference, "language", LANGUAGES)
        ),
    }
    for title, items in _MENUS.items():
        menu = QMenu(_(title), bar) if items else _create_lazy_menu(_(title), bar, populate_lessons)
        bar.addMenu(menu)
        for item in items.split():
            if item in submenus:
                menu.addMenu(submenus[item]).setMenuRole(QAction.MenuRole.NoRole)
            elif item == "pane_commands":
                _add_pane_commands(menu, session)
            elif item == "|":
                menu.addSeparator()
            else:
                menu.addAction(session.actions[item])
    return bar
