"""Banners in a row of their own under the diagram: errors, suggestions and job progress."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QProgressBar, QWidget

from nnviz.i18n import _
from nnviz.nn.mistakes import MISTAKES
from nnviz.ui.actions import edits
from nnviz.ui.models.notifications import Notice
from nnviz.ui.panels.banners.welcome import WelcomeBanner
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row, set_properties


class Banners(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        set_properties(self, objectName="banners", visible=False)
        self.session, self.document = session, session.document
        self.notifications = session.notifications
        self.banner_layout = create_column(spacing=4, margins=(2, 2, 2, 4))
        self.setLayout(self.banner_layout)
        self._displayed_items: list[object] = []
        self._progress_bars: list[QProgressBar] = []
        self._frames: list[QFrame] = []
        self._dismissed_data: object = None  # the dataset for which the separability banner was dismissed
        self.expiry_timer = QTimer(self, singleShot=True)
        self.expiry_timer.timeout.connect(self._expire_notice)
        self.notifications.notice_changed.connect(self._restart_expiry_timer)
        session.changes.changed.connect(self.refresh_view)
        session.jobs.changed.connect(self.refresh_view)
        self._restart_expiry_timer()

    def _restart_expiry_timer(self) -> None:
        self.expiry_timer.stop()
        if self.notifications.notice and (timeout_ms := self.notifications.notice.timeout_ms):
            self.expiry_timer.start(timeout_ms)

    def _expire_notice(self) -> None:
        """Dismiss the notice, unless it is under the pointer or a relayout would disturb a drag."""
        if self.underMouse() or QApplication.mouseButtons():
            self.expiry_timer.start(1000)
        else:
            self.notifications.dismiss_notice()

    def _dismiss_separability_notice(self) -> None:
        self._dismissed_data = self.document.project.data
        self.refresh_view()

    def _iter_persistent_notices(self) -> Iterator[Notice]:
        """Yield the notices that stay visible while their condition is true."""
        project, document = self.session.document.project, self.document
        if self.notifications.persistent_notice:
            yield self.notifications.persistent_notice
        if project.mistakes:
            titles = "; ".join(
                _(description.title) for name, description in MISTAKES.items() if name in project.mistakes
            )
            actions = (
                (_("Check the gradient"), self.session.gradient_check.start_check),
                (_("Switch off"), partial(edits.set_mistakes, document, frozenset())),
            )
            yield Notice(
                _("Backpropagation is wrong on purpose.")  # a lesson may ask which mistake is on
                if self.session.lesson_controller.has_unmet_goal
                else _("Backpropagation is wrong on purpose: {mistakes}").format(mistakes=titles),
                actions,
                is_error=True,
            )
        if self.session.separability.lacks_hidden_layer and project.data is not self._dismissed_data:
            text = _(
                "No straight line separates this target’s 1s from its 0s, "
                "so no weights can work without a hidden layer."
            )
            yield Notice(
                text, ((_("Add a hidden layer"), partial(edits.add_layer, document, 1)),), is_advice=True
            )

    def _is_allowed(self, notice: Notice) -> bool:
        has_question = self.session.lesson_controller.has_unmet_goal or self.session.practice.attempt
        return not (notice.is_advice and has_question)

    def refresh_view(self) -> None:
        persistent_notices = list(filter(self._is_allowed, self._iter_persistent_notices()))
        notice = self.notifications.notice
        notice = notice if notice and self._is_allowed(notice) else None
        has_welcome = self.notifications.is_welcome_visible and not self.session.view_options.is_presenting
        jobs = [job for job in self.session.jobs.running_jobs if job.label]
        items: list[object] = [
            *(persistent_notice.text for persistent_notice in persistent_notices),
            has_welcome,
            notice,
            *jobs,
        ]
        if items != self._displayed_items:
            self._displayed_items, self._progress_bars = (
                items,
                [set_properties(QProgressBar(textVisible=False), minimumWidth=140) for _job in jobs],
            )
            while self._frames:
                self.banner_layout.removeWidget(old_frame := self._frames.pop())
                old_frame.hide()
                old_frame.deleteLater()
            if has_welcome:
                self._add_frame(WelcomeBanner(self.session))
            for persistent_notice in persistent_notices:
                if persistent_notice.is_advice:
                    self._add_banner(
                        persistent_notice,
                        create_button("✕", self._dismiss_separability_notice, "quiet", _("Dismiss")),
                    )
                else:
                    self._add_banner(persistent_notice)
            if notice:
                self._add_banner(
                    notice,
                    create_button("✕", self.notifications.dismiss_notice, "quiet", _("Dismiss")),
                )
            for job, progress_bar in zip(jobs, self._progress_bars):
                self._add_banner(
                    Notice(job.label),
                    progress_bar,
                    create_button(_("Cancel"), partial(self.session.jobs.cancel_job, job)),
                )
        if self.isHidden() == bool(self._frames):
            self.setVisible(bool(self._frames))
        for job, progress_bar in zip(jobs, self._progress_bars):
            # QProgressBar repaints synchronously, which would also paint panels not yet refreshed.
            progress_bar.setUpdatesEnabled(False)
            progress_bar.setRange(0, 0 if job.progress_fraction is None else 100)
            progress_bar.setValue(round(100 * (job.progress_fraction or 0)))
            progress_bar.setUpdatesEnabled(True)

    def _add_banner(self, notice: Notice, *extra_widgets: QWidget) -> None:
        frame, message_label = (
            set_properties(QFrame(), objectName="banner"),
            create_label(notice.text[:700], wrap=True),
        )
        frame.setProperty("trouble", notice.is_error)
        message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        action_buttons = [
            create_button(text, partial(self._run_action, callback)) for text, callback in notice.actions
        ]
        is_narrow = (self.parentWidget() or self).width() < 620 and len(action_buttons) > 1
        message_row = create_row(message_label, *(() if is_narrow else action_buttons), *extra_widgets)
        message_row.setStretch(0, 1)
        frame.setLayout(
            create_column(
                message_row,
                *([create_row(None, *action_buttons)] if is_narrow else ()),
                margins=(12, 6, 6, 6),
            )
        )
        self._add_frame(frame)

    def _add_frame(self, frame: QFrame) -> None:
        self.banner_layout.addWidget(frame)
        self._frames.append(frame)
        frame.show()

    def _run_action(self, callback: Callable[[], object]) -> None:
        self.notifications.dismiss_notice()
        callback()
