"""Capturing, editing and displaying slides, and the panes of a slide and of presentation mode."""

from dataclasses import replace

from PySide6.QtCore import QObject

from nnviz.i18n import _
from nnviz.presets import get_display_title
from nnviz.project.slides import MAX_CAPTION_LENGTH, Slide, subsample_history
from nnviz.steps.derivation.options import DerivationOptions
from nnviz.ui import preferences
from nnviz.ui.controllers.lessons import LessonController
from nnviz.ui.controllers.stepper import Stepper
from nnviz.ui.controllers.training import TrainingController
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.state import Origin, State
from nnviz.ui.models.view_options import ViewOptions

_PANES_KEY, _DEFAULT_PRESENTATION_PANES = "layout/presentation", ["map", "step"]


class SlideController(QObject):
    def __init__(
        self,
        document: Document,
        selection: Selection,
        view_options: ViewOptions,
        notifications: Notifications,
        changes: ChangeNotifier,
        stepper: Stepper,
        training: TrainingController,
        lesson_controller: LessonController,
    ) -> None:
        super().__init__(document)
        self._document, self._selection, self._view_options = document, selection, view_options
        self._notifications, self._changes, self._stepper = notifications, changes, stepper
        self._training, self._lesson_controller = training, lesson_controller
        document.state_changed.connect(self._on_state_changed)
        view_options.presentation_changed.connect(self._on_presentation_changed)
        self._origins_edited_before_presenting: set[Origin] = set()

    @property
    def slides(self) -> tuple[Slide, ...]:
        return self._document.state.deck.slides

    @property
    def current_index(self) -> int | None:
        """The index of the displayed slide, or None."""
        current_slide = self._document.state.origin.slide
        key = current_slide and current_slide.key
        return next((index for index, slide in enumerate(self.slides) if slide.key is key), None)

    @property
    def handles_page_keys(self) -> bool:
        """Whether Page Down and Page Up change the slide, instead of the step, in presentation mode."""
        return bool(self.slides) and not self._lesson_controller.attempt

    @property
    def default_caption(self) -> str:
        step = self._stepper.step
        return step.title if step else get_display_title(self._document.project)

    def _capture_slide(self, caption: str, panes: frozenset[str]) -> Slide:
        self._training.pause_training()
        state, selection, options = self._stepper.initial_state, self._selection, self._view_options
        cursor = self._stepper.cursor
        return Slide(
            _normalize_caption(caption),
            state.project,
            panes,
            selection.example_row,
            selection.probe,
            selection.element,
            self._stepper.granularity,
            None if cursor is None else self._stepper.step_sequence.to_stored_index(cursor),
            options.quantity,
            options.plane_columns,
            options.is_log_scale,
            state.iteration,
            subsample_history(state.history, state.project),
            state.previous_weights,
            options.has_symbols,
            options.maximized_pane,
            pixel_selection=options.pixel_selection,
            glossary_key=options.glossary_key,
            derivation=options.derivation,
            landscape_weights=options.landscape_weights,
            perturbation=selection.perturbation,
        )

    def add_slide(self, caption: str, panes: frozenset[str]) -> None:
        """Append the current state, with `panes` as its visible panes."""
        slide = self._capture_slide(caption, panes)
        if (origin := self._document.state.origin).slide:  # the new slide now holds the changes
            origin.saved_project = self._document.project
        self._document.set_slides(_("Save a scene"), (*self.slides, slide))

    def update_slide(self, index: int, panes: frozenset[str]) -> None:
        """Replace slide `index` with the current state, and keep its caption."""
        old_slide = self.slides[index]
        slide = replace(self._capture_slide(old_slide.caption, panes), key=old_slide.key)
        if index == self.current_index:
            self._document.state.origin.saved_project = self._document.project
        self._splice_slides(_("Replace a scene"), index, slide)

    def rename_slide(self, index: int, caption: str) -> None:
        if (caption := _normalize_caption(caption)) != self.slides[index].caption:
            self._splice_slides(_("Rename a scene"), index, replace(self.slides[index], caption=caption))

    def delete_slide(self, index: int) -> None:
        self._splice_slides(_("Delete a scene"), index)

    def _splice_slides(self, text: str, index: int, *new_slides: Slide) -> None:
        self._document.set_slides(text, (*self.slides[:index], *new_slides, *self.slides[index + 1 :]))

    def move_slide(self, index: int, new_index: int) -> None:
        slides = list(self.slides)
        slides.insert(max(0, new_index), slides.pop(index))
        self._document.set_slides(_("Move a scene"), tuple(slides))

    def show_adjacent_slide(self, offset: int) -> None:
        """Display the slide `offset` after the current one if it exists, or the first if none is current."""
        index = 0 if self.current_index is None else self.current_index + offset
        if 0 <= index < len(self.slides):
            self.show_slide(index)

    def show_slide(self, index: int) -> None:
        document, stepper, options = self._document, self._stepper, self._view_options
        self._training.pause_training()
        slide, previous_state = self.slides[index], document.state
        host_state = previous_state.origin.host_state
        has_earlier_edits = previous_state.origin in self._origins_edited_before_presenting
        # Changes to a slide during a lecture need no save prompt.
        if host_state and options.is_presenting and not has_earlier_edits:
            previous_state.origin.is_disposable = True
        origin = Origin(slide.project, slide=slide, host_state=host_state or previous_state)
        state = State(
            slide.project,
            origin,
            slide.iteration,
            history=slide.history,
            previous_weights=slide.previous_weights,
            deck=previous_state.deck,
        )
        with self._changes.batch_changes():
            self._notifications.dismiss_notice()
            stepper.reset_cursor()
            document.commit_state(_("Show a scene"), state)
            stepper.set_granularity(slide.granularity)
            self._selection.set_example(slide.example_row, slide.probe, slide.perturbation)
            if slide.step_index is not None:
                stepper.set_cursor(stepper.step_sequence.from_stored_index(slide.step_index))
            origin.saved_project = document.project  # the step may have applied the weight update
            self._selection.set_element(slide.element)
            options.set_quantity(slide.quantity)
            options.set_plane_columns(slide.plane_columns)
            options.set_log_scale(slide.is_log_scale)
            options.set_symbols(slide.has_symbols)
            options.set_pixel_selection(slide.pixel_selection)
            options.set_glossary_key(slide.glossary_key if "glossary" in slide.panes else "")
            options.set_derivation(DerivationOptions(*slide.derivation or ()))
            options.set_landscape_weights(slide.landscape_weights)
            options.set_maximized_pane(slide.maximized_pane)

    def toggle_pane(self, name: str) -> None:
        """Toggle pane `name` in presentation mode. Outside lessons and slides the choice is a preference."""
        options = self._view_options
        options.show_pane(name, name not in options.panes)
        if not (self._lesson_controller.attempt or self._document.state.origin.slide):
            preferences.set_preference(_PANES_KEY, sorted(options.panes))

    def _on_state_changed(self, previous_state: State) -> None:
        if self._document.state.origin is not previous_state.origin:
            self._update_pane_override()

    def _on_presentation_changed(self) -> None:
        self._origins_edited_before_presenting = {
            state.origin for state in self._document.get_unsaved_states() if state.is_unsaved
        }
        self._update_pane_override()

    def _update_pane_override(self) -> None:
        panes = None
        if (index := self.current_index) is not None:
            panes = self.slides[index].panes
        elif self._view_options.is_presenting and not self._lesson_controller.attempt:
            panes = frozenset(preferences.get_preference(_PANES_KEY, _DEFAULT_PRESENTATION_PANES))
        self._view_options.set_pane_override(panes)


def _normalize_caption(caption: str) -> str:
    return " ".join(caption.split())[:MAX_CAPTION_LENGTH]
