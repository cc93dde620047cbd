"""The card of one group of settings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFrame, QWidget

from nnviz.analysis.sweeps import DISPLAY_NAMES
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.nn.activations import HIDDEN_ACTIVATIONS
from nnviz.project.editing import (
    describe_split_shortfall,
    with_split,
)
from nnviz.ui.actions import edits
from nnviz.ui.models.notifications import Notice
from nnviz.ui.panel import Panel
from nnviz.ui.panels.settings.specs import (
    ACTIVATION_SETTING,
    CHECKBOX_OPTIONS,
    NETWORK_GROUP,
    SettingGroup,
    SettingSpec,
)
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    KeyedComboBox,
    NumberField,
    create_column,
    create_label,
    create_row,
    set_properties,
)
from nnviz.ui.widgets.flow_row import FlowRow


def _get_option_labels(keys: Sequence[str]) -> dict[str | None, str]:
    return {key: _(DISPLAY_NAMES[key]) for key in keys}


def _select_option(combo: KeyedComboBox, keys: Sequence[str], key: str | None) -> None:
    """Select `key` among `keys`. None selects "mixed", which is listed only while it is selected."""
    combo.set_selection(key, _get_option_labels(keys) | ({None: _("mixed")} if key is None else {}))


def _create_titled_control(title: str, control: QWidget) -> QWidget:
    labels = [create_label(title, "muted")] if title else []
    return set_properties(QWidget(), layout=create_column(*labels, control, spacing=1))


class SettingsPanel(Panel):
    refresh_interval = 60

    def __init__(self, session: Session, group: SettingGroup) -> None:
        super().__init__(session)
        self.setObjectName(f"{group.name}_settings")
        self.group, self._flow_row = group, FlowRow()
        self._controls: list[tuple[SettingSpec, QWidget, Callable[[Any], None]]] = []
        self._layer_controls: list[tuple[QWidget, KeyedComboBox]] = []  # index 0 is layer 2
        for setting in group.settings:
            self._flow_row.add_item(self._create_control(setting))
        self.size_label = create_label("", "muted")
        header = create_row(create_label(_(group.title), "strong"), None, self.size_label)
        card_layout = create_column(header, self._flow_row, spacing=4, margins=(12, 7, 10, 9))
        self.setLayout(create_row(set_properties(QFrame(), objectName="card", layout=card_layout)))

    def _create_control(self, setting: SettingSpec) -> QWidget:
        title, on_edit = _(setting.title), partial(self._apply_setting, setting)
        control: QWidget
        set_value: Callable[[Any], None]
        if setting.options is CHECKBOX_OPTIONS:
            control = checkbox = set_properties(QCheckBox(title), minimumHeight=27, accessibleName=title)
            checkbox.clicked.connect(lambda: on_edit(checkbox.isChecked()))
            set_value, title = checkbox.setChecked, ""
        elif setting.options:
            control = combo = KeyedComboBox(title, on_edit, _get_option_labels(setting.options))
            set_value = partial(_select_option, combo, setting.options)
        else:
            control = field = NumberField(
                title, on_edit, self.notifications.show_error, _(setting.placeholder), 72
            )
            set_value = field.set_value
        control.setObjectName(setting.name)
        container = _create_titled_control(title, control)
        self._controls.append((setting, container, set_value))
        return container

    def _apply_setting(self, setting: SettingSpec, value: Any) -> None:
        document, data = self.document, self.document.project.data
        if not setting.is_applicable(document.project):
            return
        has_changed = document.apply_edit(
            _("Change a setting"), lambda p: setting.with_value(p, value), resets_run=setting.resets_weights
        )
        if (
            has_changed
            and setting.name.startswith("data_")
            and data.generator_config
            and data.generator_config.size != len(data)
        ):
            text = _("The points were made anew, without what you painted.")
            self.notifications.show_notice(
                Notice(text, ((_("Undo"), document.undo),), has_optional_actions=True)
            )
        if setting.name in ("test_share", "validation_share"):
            with suppress(InputError):  # `apply_edit` has reported an invalid `value`
                self._offer_restart(value / 100, is_validation=setting.name == "validation_share")

    def _offer_restart(self, fraction: float, *, is_validation: bool) -> None:
        """Offer to reinitialize the weights if earlier training prevents a split of `fraction`."""
        document = self.document
        if shortfall := describe_split_shortfall(document.project, fraction, is_validation=is_validation):
            restart = partial(
                document.apply_edit,
                _("New weights"),
                lambda p: with_split(p.reinitialize_weights(), fraction, is_validation=is_validation),
                resets_run=True,
            )
            self.notifications.show_notice(Notice(shortfall, ((_("Start from random weights"), restart),)))

    def _add_layer_control(self, l: int) -> None:
        """Add the combo box of hidden layer `l`, after that of layer l − 1 or of all layers."""
        combo = KeyedComboBox(
            _("Activation of layer {l}").format(l=l + self.view_options.notation.layer_offset),
            partial(edits.set_layer_activation, self.document, l),
            _get_option_labels(HIDDEN_ACTIVATIONS),
        )
        combo.setObjectName(f"activation_{l}")
        container = _create_titled_control(
            _("Layer {l}").format(l=l + self.view_options.notation.layer_offset), combo
        )
        previous_container = (
            self._layer_controls[-1][0]
            if self._layer_controls
            else self._controls[self.group.settings.index(ACTIVATION_SETTING)][1]
        )
        self._flow_row.add_item(container, previous_container)
        QWidget.setTabOrder(previous_container.findChildren(KeyedComboBox)[0], combo)
        self._layer_controls.append((container, combo))

    def _refresh_layer_controls(self, activations: Sequence[str]) -> None:
        while len(self._layer_controls) < len(activations):
            self._add_layer_control(len(self._layer_controls) + 2)
        for index, (container, combo) in enumerate(self._layer_controls):
            container.setVisible(len(activations) >= 2 and index < len(activations))
            if index < len(activations):
                combo.set_selection(activations[index])

    def refresh_view(self) -> None:
        project = self.document.project
        visible_settings = self.group.list_settings(project, self.session.lesson_controller.controls)
        for setting, container, set_value in self._controls:
            container.setVisible(setting in visible_settings)
            if setting in visible_settings:
                set_value(setting.get_value(project))
        if self.group is NETWORK_GROUP:
            activations = project.network.architecture.hidden_activations
            self._refresh_layer_controls(activations if ACTIVATION_SETTING in visible_settings else ())
            input_count = project.network.sizes[0]
            text = ngettext(
                "{inputs:,} input, {weights:,} weights", "{inputs:,} inputs, {weights:,} weights", input_count
            )
            self.size_label.setText(
                text.format(inputs=input_count, weights=project.network.architecture.weight_count)
            )
        self._flow_row.arrange_items()
