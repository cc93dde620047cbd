"""The dialog that inserts, changes or removes a layer, with the size of its output as it is typed."""

import math
from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QFormLayout, QPushButton, QSpinBox, QWidget

from nnviz.errors import InputError
from nnviz.figures.layers.labels import format_shape
from nnviz.i18n import N_, _, ngettext
from nnviz.nn.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import (
    AveragePooling,
    BatchNormalization,
    Convolution,
    Dense,
    Dropout,
    Layer,
    MaxPooling,
    Pooling,
    Shape,
    Window,
)
from nnviz.project import layer_editing
from nnviz.project.project import Project
from nnviz.steps.windows import is_transposed
from nnviz.ui.models.document import Document
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_label, create_row, set_properties

_LAYER_TYPES: dict[type[Layer], tuple[str, Layer]] = {
    Convolution: (N_("Convolution"), Convolution(8, Window.create_square(3, padding=1))),
    MaxPooling: (N_("Max pooling"), MaxPooling(Window.create_square(2, 2))),
    AveragePooling: (N_("Average pooling"), AveragePooling(Window.create_square(2, 2))),
    Dense: (N_("Dense"), Dense(16, "relu")),
    Dropout: (N_("Dropout"), Dropout(0.2)),
    BatchNormalization: (N_("Batch normalization"), BatchNormalization()),
}


def format_output_size(window: Window, input_shape: Shape) -> Iterator[str]:
    """Yield ⌊(n + 2p − f)/s⌋ + 1 with its values, once for each axis on which they differ."""
    axes = zip(input_shape[1:], window.padding, window.size, window.stride)
    for n, (before, after), f, s in dict.fromkeys(axes):
        padding = f"2·{before}" if before == after else f"{before} + {after}"
        yield f"⌊({n} + {padding} − {f})/{s}⌋ + 1 = {(n + before + after - f) // s + 1}".replace("-", "−")


class LayerDialog(QDialog):
    def __init__(self, document: Document, parent: QWidget, l: int, *, is_new: bool) -> None:
        super().__init__(parent.window())
        title = _("Insert a layer") if is_new else _("Change the layer")
        set_properties(self, objectName="layer_dialog", windowTitle=title, minimumWidth=400)
        self._document, self._project, self._l, self._is_new = document, document.project, l, is_new
        architecture = self._project.network.architecture
        is_first_dense = l == 2 and len(architecture.input_shape) == 1
        self._input_shape = (
            layer_editing.get_input_shape(self._project.data)
            if is_first_dense
            else architecture.shapes[l - 2]
        )
        self._is_output = not is_new and l == self._project.network.L
        has_images = len(self._input_shape) == 3
        self._initial_layer = (
            _LAYER_TYPES[Convolution if has_images else Dropout][1] if is_new else architecture.layers[l - 2]
        )
        self._layer, self._is_loading = self._initial_layer, False  # `_layer` holds what has no control
        self._create_controls(has_images=has_images)
        self._create_layout()
        self._load_layer(self._layer)
        self.finished.connect(self.deleteLater)

    def _create_controls(self, *, has_images: bool) -> None:
        types = {
            layer_type: _(title)
            for layer_type, (title, layer) in _LAYER_TYPES.items()
            if has_images or not isinstance(layer, Convolution | Pooling)
        }
        self.type_combo = KeyedComboBox(_("Type"), self._on_type_selected, types)
        names = dict.fromkeys([*HIDDEN_ACTIVATIONS, self._layer.activation])
        self.activation_combo = KeyedComboBox(
            _("Activation"),
            lambda _name: self._update_preview(),
            {name: _(ACTIVATIONS[name].title) for name in names},
        )
        self.fields = {
            name: set_properties(
                QSpinBox(minimum=minimum, maximum=99_999), objectName=f"layer_{name}", accessibleName=title
            )
            for name, title, minimum in (
                ("units", _("Units"), 1),
                ("filters", _("Filters"), 1),
                ("size", _("Size f"), 1),
                ("stride", _("Stride s"), 1),
                ("padding", _("Padding p"), 0),
            )
        }
        self.rate_field = QDoubleSpinBox(maximum=0.99, singleStep=0.1)
        set_properties(self.rate_field, objectName="layer_rate", accessibleName=_("Share dropped"))
        self.type_combo.setObjectName("layer_type")
        self.activation_combo.setObjectName("layer_activation")
        self.rate_field.valueChanged.connect(self._update_preview)
        for field in self.fields.values():
            field.valueChanged.connect(self._update_preview)

    def _create_layout(self) -> None:
        self.form = set_properties(QFormLayout(), horizontalSpacing=14, verticalSpacing=8)
        for control in (self.type_combo, *self.fields.values(), self.rate_field, self.activation_combo):
            self.form.addRow(create_label(control.accessibleName()), control)
        self.formula_label = set_properties(create_label("", "muted"), objectName="layer_formula")
        self.result_label = set_properties(create_label("", "strong"), objectName="layer_result")
        self.error_label = set_properties(create_label("", "bad", wrap=True), objectName="layer_error")
        self.apply_button = QPushButton(_("Insert") if self._is_new else _("Apply"), default=True)
        cancel_button, remove_button = QPushButton(_("Cancel")), QPushButton(_("Remove this layer"))
        self.apply_button.clicked.connect(self._apply_layer)
        cancel_button.clicked.connect(self.reject)
        remove_button.clicked.connect(self._remove_layer)
        buttons = create_row(remove_button, None, cancel_button, self.apply_button)
        labels = (self.formula_label, self.result_label, self.error_label)
        self.setLayout(create_column(self.form, *labels, None, buttons, spacing=10, margins=(16, 16, 16, 14)))
        remove_button.setVisible(not (self._is_new or self._is_output))

    def _on_type_selected(self, layer_type: type[Layer]) -> None:
        is_initial_type = type(self._initial_layer) is layer_type
        self._load_layer(self._initial_layer if is_initial_type else _LAYER_TYPES[layer_type][1])

    @staticmethod
    def _get_field_values(layer: Layer) -> dict[str, int]:
        values = {"units": layer.unit_count} if isinstance(layer, Dense) else {}
        if isinstance(layer, Convolution):
            values["filters"] = layer.filter_count
        if isinstance(layer, Convolution | Pooling):
            window = layer.window
            values |= {"size": window.size[0], "stride": window.stride[0], "padding": window.padding[0][0]}
        return values

    def _load_layer(self, layer: Layer) -> None:
        self._layer, self._is_loading, values = layer, True, self._get_field_values(layer)
        self.type_combo.set_selection(type(layer))
        self.activation_combo.set_selection(layer.activation)
        for name, field in self.fields.items():
            self.form.setRowVisible(field, name in values)
            field.setValue(values.get(name, 1))
        self.form.setRowVisible(self.rate_field, isinstance(layer, Dropout))
        self.rate_field.setValue(layer.rate if isinstance(layer, Dropout) else 0)
        # The data determine the size of the output layer, and the settings its activation.
        for control in (self.type_combo, self.activation_combo, self.fields["units"], self.fields["filters"]):
            control.setEnabled(not self._is_output)
        self._is_loading = False
        self._update_preview()

    def _read_window(self, window: Window) -> Window:
        """Return `window` with the fields that were changed. The others may differ between the axes."""
        f, s, p = (self.fields[name].value() for name in ("size", "stride", "padding"))
        return Window(
            window.size if f == window.size[0] else (f, f),
            window.stride if s == window.stride[0] else (s, s),
            window.padding if p == window.padding[0][0] else ((p, p), (p, p)),
        )

    def _read_layer(self) -> Layer:
        layer = self._layer.with_activation(self.activation_combo.current_key)
        match layer:
            case Dense():
                return replace(layer, unit_count=self.fields["units"].value())
            case Convolution():
                return replace(
                    layer, filter_count=self.fields["filters"].value(), window=self._read_window(layer.window)
                )
            case Pooling():
                return replace(layer, window=self._read_window(layer.window))
            case Dropout() if self.rate_field.value() != round(layer.rate, 2):
                return replace(layer, rate=self.rate_field.value())
        return layer

    def _create_architecture(self, layer: Layer) -> Architecture:
        """Return the resulting architecture, which validates the layers without allocating any weights."""
        architecture, l = self._project.network.architecture, self._l
        layers = (*architecture.layers[: l - 2], layer, *architecture.layers[l - 1 - self._is_new :])
        input_shape = self._input_shape if l == 2 else architecture.input_shape
        result = replace(architecture, input_shape=input_shape, layers=layers)
        if result.sizes[-1] != architecture.sizes[-1]:
            raise InputError(
                _(
                    "The output would have {count:,} values, but each target has {expected:,}. Keep its size."
                ).format(count=result.sizes[-1], expected=architecture.sizes[-1])
            )
        return result

    def _update_preview(self) -> None:
        if self._is_loading:
            return
        formulas, result, error_text = [], "", ""
        if isinstance(self._layer, Convolution | Pooling):
            window = self._read_window(self._layer.window)
            formulas = ["⌊(n + 2p − f)/s⌋ + 1", *format_output_size(window, self._input_shape)]
        try:
            architecture = self._create_architecture(self._read_layer())
        except InputError as error:
            error_text = str(error)
        else:
            shapes = (self._input_shape, architecture.shapes[self._l - 1])
            count = math.prod(architecture.sizes.matrix_shapes.get(self._l - 1, (0,)))
            result = " → ".join(format_shape(shape, is_transposed(self._project)) for shape in shapes) + "   "
            result += ngettext("{count:,} parameter", "{count:,} parameters", count).format(count=count)
        separator = " = " if len(formulas) == 2 else "\n"
        for label, text in ((self.formula_label, separator.join(formulas)), (self.result_label, result)):
            set_properties(label, text=text, visible=bool(text))
        self._show_error(error_text)
        self.apply_button.setEnabled(not error_text)

    def _show_error(self, text: str) -> None:
        set_properties(self.error_label, text=text, visible=bool(text))
        self.adjustSize()

    def _apply_layer(self) -> None:
        edit = layer_editing.insert_layer if self._is_new else layer_editing.replace_layer
        try:
            is_unchanged = not self._is_new and self._read_layer() == self._initial_layer
            project = self._project if is_unchanged else edit(self._project, self._l, self._read_layer())
        except InputError as error:
            self._show_error(str(error))
        else:
            self._commit_project(_("Add a layer") if self._is_new else _("Change the layer"), project)

    def _remove_layer(self) -> None:
        try:
            project = layer_editing.delete_layer(self._project, self._l)
        except InputError as error:
            self._show_error(str(error))
        else:
            self._commit_project(_("Remove a layer"), project)

    def _commit_project(self, text: str, project: Project) -> None:
        self._document.apply_edit(text, lambda _project: project)
        self.accept()
