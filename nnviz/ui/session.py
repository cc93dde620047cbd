"""Constructs and holds the models and controllers of one window.

Panels store no other state, so the widgets can be rebuilt from the Session at any time.
"""

from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from nnviz.notation.hidden_values import set_hidden_values
from nnviz.project.project import Project
from nnviz.ui.controllers.code_check import CodeCheckController
from nnviz.ui.controllers.comparison import ComparisonController
from nnviz.ui.controllers.gradient_check import GradientCheckController
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.controllers.lessons import LessonController
from nnviz.ui.controllers.notation import NotationController
from nnviz.ui.controllers.practice import PracticeController
from nnviz.ui.controllers.scene import SceneModel
from nnviz.ui.controllers.separability import SeparabilityController
from nnviz.ui.controllers.slides import SlideController
from nnviz.ui.controllers.stepper import Stepper
from nnviz.ui.controllers.training import TrainingController
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.view_options import ViewOptions


class Session(QObject):
    def __init__(self, project: Project, path: Path | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        # Parts receive `document.state_changed` in construction order, so each follows its dependencies.
        changes = self.changes = ChangeNotifier(self)
        notifications = self.notifications = Notifications(self)
        document = self.document = Document(project, path, notifications, changes, self)
        selection = self.selection = Selection(document)
        view_options = self.view_options = ViewOptions(document)
        jobs = self.jobs = JobRunner(notifications, self)
        stepper = self.stepper = Stepper(document, selection, changes)
        self.notation_controller = NotationController(document, selection, view_options, changes, stepper)
        self.training = TrainingController(document, view_options, notifications, changes, stepper, jobs)
        self.comparison = ComparisonController(document, view_options, jobs)
        self.gradient_check = GradientCheckController(document, view_options, jobs)
        self.code_check = CodeCheckController(document, view_options)
        self.separability = SeparabilityController(document)
        self.scene_model = SceneModel(document, selection, view_options, stepper)
        self.lesson_controller = LessonController(
            document, selection, view_options, notifications, changes, stepper, jobs, self.gradient_check
        )
        self.slide_controller = SlideController(
            document,
            selection,
            view_options,
            notifications,
            changes,
            stepper,
            self.training,
            self.lesson_controller,
        )
        self.practice = PracticeController(document, view_options, notifications)
        changes.changed.connect(self._update_hidden_values)  # before any panel refreshes
        self.actions: dict[str, QAction] = {}  # by command name; populated by ActionRegistry
        # High-frequency signals (hover, pulses, job progress) are omitted: they need only a repaint.
        changes.connect_signals(
            *(document.state_changed, document.evaluation_finished, document.saved),
            *(selection.element_changed, selection.example_changed),
            *(
                notifications.notice_changed,
                notifications.persistent_notice_changed,
                notifications.welcome_changed,
            ),
            *(view_options.panes_changed, view_options.presentation_changed, view_options.quantity_changed),
            *(view_options.log_scale_changed, view_options.row_filter_changed, view_options.symbols_changed),
            *(view_options.plane_columns_changed, view_options.theme_changed),
            view_options.maximized_pane_changed,
            self.practice.changed,
            *(view_options.pixel_selection_changed, view_options.glossary_key_changed),
            *(view_options.derivation_changed, view_options.landscape_weights_changed),
            self.code_check.changed,
            *(stepper.changed, self.training.changed, self.comparison.changed),
            *(self.gradient_check.changed, self.separability.changed, self.lesson_controller.changed),
        )

    def _update_hidden_values(self) -> None:
        attempt = self.practice.attempt
        set_hidden_values(attempt.hidden_values if attempt else self.lesson_controller.find_hidden_values())

    def close(self) -> None:
        self.stepper.reset_cursor()
        self.training.close()
        self.jobs.close()
        self.code_check.stop_watching()
        self.document.executor.close()
        set_hidden_values(())
