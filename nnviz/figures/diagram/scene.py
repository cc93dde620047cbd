"""The state that the network diagram displays."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nnviz.analysis.symmetry import find_identical_units
from nnviz.arrays import Array
from nnviz.figures.diagram.layout import Layout, intern_layout
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.logic.gates import is_truth_table
from nnviz.nn.parameters import LayerArrays, Unit, Weight, split_layers
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase, StepKind
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project
from nnviz.steps.step import StepKey, Trace

MAX_NAME_WIDTH = 126  # pixels, for an input or output name
_EDGE_STEP_KINDS = (
    StepKind.WEIGHTED_INPUT,
    StepKind.WEIGHTED_DELTA,
    StepKind.ACCUMULATION,
    StepKind.GRADIENT,
    StepKind.UPDATE,
)
_EDGE_QUANTITIES = {
    "Θ": Quantity.WEIGHT,
    "D": Quantity.GRADIENT,
    "Δ": Quantity.ACCUMULATOR,
    "change": Quantity.WEIGHT,
}


@dataclass(frozen=True, eq=False)
class Scene:
    trace: Trace  # the propagation of the displayed example
    theme: Theme
    step_key: StepKey | None = None  # the current step; None shows the completed forward pass
    matrix_symbol: str = "Θ"  # what the edges display: a key of _EDGE_QUANTITIES
    values: Array | None = None  # flat edge values; None means the network's weights
    notation: Notation = field(default_factory=get_notation)
    has_symbols: bool = False  # edges show symbols in place of values, and layers show their numbers
    has_gate_captions: bool = True  # false beside the biological neuron, where the unit is not a gate
    step_unit: Unit | None = None  # `Step.unit` of the current step

    @property
    def project(self) -> Project:
        return self.trace.project

    @property
    def edge_quantity(self) -> Quantity:
        """The quantity whose values, or whose change, the edges display."""
        return _EDGE_QUANTITIES[self.matrix_symbol]

    @cached_property
    def edge_values(self) -> LayerArrays:
        network = self.project.network
        if self.values is None:
            return split_layers(network.weights, network.sizes)
        scale = self.notation.get_scale(self.edge_quantity, self.project.data.m)
        return split_layers(self.values * scale, network.sizes)

    @cached_property
    def max_magnitude(self) -> float:
        """The maximum absolute edge value, which normalizes edge widths and colours."""
        max_magnitude = max(float(abs(matrix).max()) for matrix in self.edge_values.values())
        return max_magnitude if 0 < max_magnitude < float("inf") else 1.0

    @cached_property
    def has_gates(self) -> bool:
        """Whether units are labelled as gates, which requires a complete truth table."""
        return is_truth_table(self.project.data)

    @cached_property
    def identical_units(self) -> dict[Unit, int]:
        return find_identical_units(self.project.network)

    def compute_layout(self, width: float, height: float, selection: Unit | Weight | None = None) -> Layout:
        data = self.project.data
        input_name_width = (
            0
            if data.image_shape
            else max(measure_text_width(name[:40], 13) for name in data.preprocessor.input_names[:40])
        )
        output_name_width = max(measure_text_width(output.name[:40], 13) for output in data.outputs[:40])
        right_margin = (
            max(84, typeset_formula(self.notation.format_markup(Quantity.HYPOTHESIS), 19).width + 36)
            if len(data.outputs) == 1
            else min(output_name_width, MAX_NAME_WIDTH) + 16 + 50 * (data.task == "classes")
        )
        required_units: tuple[Unit | None, ...] = (
            (Unit(selection.l, selection.i), Unit(selection.l + 1, selection.j))
            if isinstance(selection, Weight)
            else (selection,)
        )
        if isinstance(selection, Weight) and selection.i < self.notation.first_unit_index:
            required_units = required_units[1:]
        margins = round(min(input_name_width, MAX_NAME_WIDTH)) + 20, round(right_margin)
        sizes = self.project.network.sizes
        default_layout = intern_layout(
            Layout(
                sizes,
                round(width),
                round(height),
                margins,
                data.image_shape is not None,
                self.has_gates,
                has_symbols=self.has_symbols,
                has_bias_units=not self.notation.has_bias_vector,
            )
        )
        if selection is None or all(unit and default_layout.get_unit_center(unit) for unit in required_units):
            return default_layout
        return intern_layout(replace(default_layout, required_units=tuple(filter(None, required_units))))

    def has_activation(self, unit: Unit) -> bool:
        """Return whether the forward pass has computed the activation of `unit`."""
        if self.step_key is None or self.step_key.kind not in (
            StepKind.INPUT,
            StepKind.BIAS,
            StepKind.WEIGHTED_INPUT,
            StepKind.ACTIVATION,
        ):
            return True
        kind, l, j = self.step_key
        if unit.l != l:
            return unit.l < l
        if unit.j == 0 or kind in (StepKind.INPUT, StepKind.BIAS):
            return unit.j > 0 or kind == StepKind.BIAS
        return kind == StepKind.ACTIVATION if j is None or unit.j == j else unit.j < j

    def has_delta(self, unit: Unit) -> bool:
        """Return whether the backward pass has computed δ of `unit`."""
        if self.step_key is None or self.trace.y is None or unit.l == 1 or unit.j == 0:
            return False
        kind, l, j = self.step_key
        if PHASE_BY_STEP_KIND[kind] is not Phase.BACKWARD:
            return kind in (StepKind.ACCUMULATION, StepKind.EXAMPLE)
        return unit.l > l or (
            unit.l == l
            and kind in (StepKind.OUTPUT_DELTA, StepKind.HIDDEN_DELTA)
            and (j is None or unit.j <= j)
        )

    def is_active(self, unit: Unit) -> bool:
        """Return whether the current step computes a value of `unit`."""
        if self.step_key is None:
            return False
        kind, l, j = self.step_key
        if kind in (StepKind.BIAS, StepKind.DROP_BIAS):
            return unit == (l, 0)
        is_unit_step = kind in (
            StepKind.INPUT,
            StepKind.WEIGHTED_INPUT,
            StepKind.ACTIVATION,
            StepKind.COST,
            StepKind.OUTPUT_DELTA,
            StepKind.WEIGHTED_DELTA,
            StepKind.HIDDEN_DELTA,
        )
        return is_unit_step and unit.l == l and (unit.j > 0 if j is None else unit.j == j)

    @property
    def has_focus(self) -> bool:
        """Whether the current step uses only a part of the network, so that the remainder is dimmed."""
        return self.step_key is not None and self.step_key.kind not in (StepKind.EXAMPLE, StepKind.TOTAL_COST)

    def is_unit_dimmed(self, unit: Unit) -> bool:
        """Return whether the current step neither reads nor computes a value of `unit`."""
        if self.step_key is None or not self.has_focus or self.is_active(unit):
            return False
        kind, l, j = self.step_key
        match kind:
            case StepKind.BIAS | StepKind.DROP_BIAS:
                return unit.l != l
            case StepKind.WEIGHTED_INPUT:
                return unit.l != l - 1
            case StepKind.WEIGHTED_DELTA:
                return not ((unit.l == l + 1 and unit.j > 0) or (unit.l == l and j is None))
            case StepKind.ACCUMULATION | StepKind.GRADIENT | StepKind.UPDATE:
                return not (unit.l == l or (unit.l == l + 1 and unit.j > 0 and j in (None, unit.j)))
        return True

    def compute_dimmed_mask(self, l: int, rows: Array, columns: Array) -> Array:
        """Return whether the current step leaves each `Weight(l, rows[k], columns[k])` unused."""
        if self.step_key is None or not self.has_focus:
            return np.zeros(len(rows), bool)
        kind, step_layer, j = self.step_key
        if kind not in _EDGE_STEP_KINDS or l != step_layer - (kind is StepKind.WEIGHTED_INPUT):
            return np.ones(len(rows), bool)
        indices = columns if kind is StepKind.WEIGHTED_DELTA else rows
        if j is not None:
            return np.asarray(indices != j)
        return np.asarray((columns < self.notation.first_unit_index) & (kind is StepKind.WEIGHTED_DELTA))
