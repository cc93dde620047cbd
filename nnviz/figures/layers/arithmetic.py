"""The arithmetic of one unit, forward or backward, as an equation of grids."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.colors import compute_limit, get_sign_colors
from nnviz.figures.layers.columns import get_dropout_factors
from nnviz.figures.layers.equation import (
    Grid,
    Term,
    create_scalar,
    draw_equation,
    extract_exponent,
    measure_equation,
)
from nnviz.figures.layers.focus import Detail, Operation, list_positions
from nnviz.figures.layers.labels import describe_unit
from nnviz.figures.shapes import LEFT, Box, Line, Rect, Shape, Text
from nnviz.i18n import _, ngettext
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.layers import AveragePooling, BatchNormalization, Convolution, Dense, Dropout, Pooling
from nnviz.nn.layers.batch_normalization import BatchNormalizationBuffers
from nnviz.nn.parameters import Weight
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.windows import (
    PADDING_INDEX,
    create_index_maps,
    extract_patches,
    get_patch_indices,
    locate_unit,
    select_values,
    to_upright,
)

TITLE_HEIGHT, MAX_DENSE_TERMS, MAX_CHANNEL_TERMS = 24, 4, 3


class _Arithmetic:
    """Builds the terms of `detail`. Grids of pixels are upright."""

    def __init__(self, scene: Scene, detail: Detail) -> None:
        self.scene, self.trace, self.detail = scene, scene.trace, detail
        self.l, self.index = l, index = detail.unit.l, detail.unit.j - 1
        architecture = scene.trace.architecture
        self.layer, self.input_shape = architecture.layers[l - 2], architecture.shapes[l - 2]
        self.channel = locate_unit(architecture.shapes[l - 1], index + 1)[0]
        self.inputs = scene.trace.get_activations(l - 1)[:, 0]
        self.input_limit = compute_limit(self.inputs)
        self.error_scale, self.delta_colors = (
            scene.trace.error_scale,
            get_sign_colors(scene.theme, is_delta=True),
        )
        self.delta = float(scene.trace.delta[l][index, 0]) * self.error_scale
        self.input_symbol = self.format_symbol(Quantity.ACTIVATION, l - 1)

    def format_symbol(self, quantity: Quantity, l: int, *indices: int) -> str:
        return self.scene.notation.format_markup(Symbol(quantity, l, *indices))

    def format_activation_gradient(self, l: int) -> str:
        cost = self.scene.notation.format_markup(
            Quantity.COST if self.error_scale != 1 else Quantity.EXAMPLE_COST
        )
        return f"∂{cost}/∂{self.format_symbol(Quantity.ACTIVATION, l)}"

    def build_terms(self, rect: Rect) -> list[Term]:
        layer, operation = self.layer, self.detail.operation
        if operation is Operation.DELTA:
            return self.build_delta_terms()
        if operation is Operation.FORWARD:
            result = self.build_result_terms()
            if not isinstance(layer, Convolution):
                return [*self.build_forward_terms(), *result]
            for count in range(min(self.input_shape[0], MAX_CHANNEL_TERMS), 0, -1):
                terms = [*self.build_convolution_terms(count), *result]
                if measure_equation(terms, rect.h, 0.9) <= rect.w:
                    break
            return terms
        if isinstance(layer, Convolution) and operation is Operation.GRADIENT:
            return self.build_kernel_gradient_terms(layer)
        return self.build_backward_terms() if operation is Operation.BACKWARD else self.build_gradient_terms()

    def get_patch(self, padding_value: float = 0.0) -> Array:
        indices = get_patch_indices(self.trace.architecture, self.detail.unit)
        return to_upright(self.scene.project, select_values(self.inputs, indices, padding_value))

    def get_kernel_columns(self) -> Array:
        """Return the column of Θ of each kernel entry, C × h × w."""
        assert isinstance(self.layer, Convolution)
        return to_upright(
            self.scene.project, 1 + create_index_maps((self.input_shape[0], *self.layer.window.size))
        )

    def build_weight_grid(self, columns: Array, caption: str) -> Grid:
        row, weight = self.trace.theta[self.l - 1][self.channel], self.detail.weight
        weights = [Weight(self.l - 1, self.channel + 1, i) for i in columns.ravel().tolist()]
        symbol = self.format_symbol(Quantity.WEIGHT, self.l - 1)
        marked_index = weights.index(weight) if weight in weights else None
        return Grid(row[columns], symbol, caption, None, compute_limit(row[1:]), weights, marked_index)

    def build_parameter(self, i: int, symbol: str, caption: str = "") -> Grid:
        weight = Weight(self.l - 1, self.channel + 1, i)
        grid = create_scalar(self.scene.project.network[weight], symbol, caption, weight=weight)
        return grid._replace(marked_index=0 if weight == self.detail.weight else None)

    def build_delta(self) -> Grid:
        return create_scalar(self.delta, self.format_symbol(Quantity.ERROR, self.l), colors=self.delta_colors)

    def select_terms(self, magnitudes: Array, count: int) -> Array:
        """Return the indices of the `count` largest terms, in order. That of the selected weight is one."""
        weight, priorities = self.detail.weight, np.nan_to_num(magnitudes)
        if weight and weight.i:
            priorities[(weight.i - 1) * len(magnitudes) // (self.trace.theta[weight.l].shape[1] - 1)] = np.inf
        return np.sort(np.argsort(-priorities, kind="stable")[:count])

    def format_channel(self, channel: int, caption: str) -> str:
        return caption if self.input_shape[0] == 1 else _("channel {number}").format(number=channel + 1)

    def build_result_terms(self) -> list[Term]:
        trace, l = self.trace, self.l
        z, a = float(trace.z[l][self.index, 0]), float(trace.get_activations(l)[self.index, 0])
        a_symbol, name = self.format_symbol(Quantity.ACTIVATION, l), self.layer.activation
        if name == "linear":
            return ["=", create_scalar(a, a_symbol)]
        z_term = create_scalar(z, self.format_symbol(Quantity.WEIGHTED_INPUT, l))
        return ["=", z_term, "→", create_scalar(a, a_symbol, _(ACTIVATIONS[name].title))]

    def build_convolution_terms(self, channel_count: int) -> list[Term]:
        patch, columns = self.get_patch(), self.get_kernel_columns()
        sums = (patch * self.trace.theta[self.l - 1][self.channel][columns]).sum(axis=(1, 2))
        channels = self.select_terms(np.abs(sums), channel_count)
        terms: list[Term] = []
        for c in channels.tolist():
            patch_grid = Grid(
                patch[c], self.input_symbol, self.format_channel(c, _("patch")), limit=self.input_limit
            )
            terms += [patch_grid, "⋅", self.build_weight_grid(columns[c], _("kernel")), "+"]
        return [
            *terms,
            *self.build_remainder(np.delete(sums, channels)),
            self.build_parameter(0, "", _("bias")),
        ]

    def build_remainder(self, values: Array) -> list[Term]:
        caption = ngettext("{count:,} other", "{count:,} others", len(values)).format(count=len(values))
        return [create_scalar(float(values.sum()), "", caption), "+"] if len(values) else []

    def select_dense_inputs(self) -> Array:
        row = self.trace.theta[self.l - 1][self.channel, 1:]
        return self.select_terms(np.abs(row * self.inputs), MAX_DENSE_TERMS)[:, None]

    def build_window_grid(self) -> Grid:
        is_padding_counted = isinstance(self.layer, AveragePooling) and self.layer.counts_padding
        values = self.get_patch(0.0 if is_padding_counted else np.nan)[self.channel]
        grid = Grid(values, self.input_symbol, _("window"), limit=self.input_limit)
        if isinstance(self.layer, AveragePooling):
            return grid
        # Of equal values, the first in the stored order is the maximum.
        stored_values = to_upright(self.scene.project, np.nan_to_num(values, nan=-np.inf))
        order = to_upright(self.scene.project, create_index_maps(values.shape))
        return grid._replace(marked_index=int(order.ravel()[stored_values.argmax()]))

    def build_dropout_factor(self) -> Grid:
        factors = get_dropout_factors(self.scene, self.l)
        if factors is None:
            return create_scalar(1.0, "", _("off outside training"))
        factor = float(factors[self.index])
        return create_scalar(factor, "", _("kept and scaled") if factor else _("dropped"))

    def get_normalization(self) -> tuple[float, float, float]:
        """Return μ, √(σ² + ε) and x̂ of batch normalization."""
        buffers, layer = self.trace.propagation.buffers[self.l], self.layer
        assert isinstance(buffers, BatchNormalizationBuffers) and isinstance(layer, BatchNormalization)
        deviation = np.sqrt(buffers.variance[self.channel, 0] + layer.epsilon)
        return (
            float(buffers.mean[self.channel, 0]),
            float(deviation),
            float(buffers.normalized.flat[self.index]),
        )

    def build_forward_terms(self) -> list[Term]:
        match self.layer:
            case Dense():
                indices = self.select_dense_inputs()
                products = self.trace.theta[self.l - 1][self.channel, 1:] * self.inputs
                return [
                    Grid(self.inputs[indices], self.input_symbol, limit=self.input_limit),
                    "⋅",
                    self.build_weight_grid(indices + 1, ""),
                    "+",
                    *self.build_remainder(np.delete(products, indices)),
                    self.build_parameter(0, "", _("bias")),
                ]
            case Pooling():
                return ["mean" if isinstance(self.layer, AveragePooling) else "max", self.build_window_grid()]
        source = create_scalar(float(self.inputs[self.index]), self.input_symbol)
        if isinstance(self.layer, BatchNormalization):
            mean, deviation, _normalized = self.get_normalization()
            return [
                *(self.build_parameter(1, "γ"), "× (", source, "−", create_scalar(mean, "μ"), ") /"),
                *(create_scalar(deviation, "√(σ^{2} + ε)"), "+", self.build_parameter(0, "β")),
            ]
        return [source, "×", self.build_dropout_factor()] if isinstance(self.layer, Dropout) else [source]

    def build_delta_terms(self) -> list[Term]:
        trace, l, index = self.trace, self.l, self.index
        if l == trace.L:
            assert trace.y is not None
            h, y = (
                self.scene.notation.format_markup(quantity) for quantity in (Quantity.OUTPUT, Quantity.TARGET)
            )
            output, target = (
                create_scalar(float(trace.h[index, 0]), h),
                create_scalar(float(trace.y[index, 0]), y),
            )
            return [output, ",", target, "→", self.build_delta()]
        gradient = float(trace.propagation.weighted_delta[l][1 + index, 0]) * self.error_scale
        g = self.scene.notation.format_markup(Quantity.ACTIVATION_FUNCTION)
        derivative_symbol = f"{g}′({self.format_symbol(Quantity.WEIGHTED_INPUT, l)})"
        return [
            create_scalar(gradient, self.format_activation_gradient(l), colors=self.delta_colors),
            "×",
            create_scalar(float(trace.propagation.derivative[l][index, 0]), derivative_symbol),
            "→" if self.scene.project.mistakes else "=",
            self.build_delta(),
        ]

    def build_backward_terms(self) -> list[Term]:
        """Return the terms that take this unit's δ to its share of the gradient of the layer before."""
        layer, symbol = self.layer, self.format_activation_gradient(self.l - 1)
        if isinstance(layer, Pooling):
            window = self.build_window_grid()
            if isinstance(layer, AveragePooling):
                indices = get_patch_indices(self.trace.architecture, self.detail.unit)[0]
                is_pixel = to_upright(self.scene.project, indices != PADDING_INDEX)
                shares = np.where(is_pixel, self.delta / np.isfinite(window.values).sum(), np.nan)
            else:
                shares = np.where(
                    create_index_maps(window.values.shape) == window.marked_index, self.delta, 0.0
                )
            caption = _("shared equally") if isinstance(layer, AveragePooling) else _("only to the maximum")
            routed = Grid(shares, "", caption, self.delta_colors, marked_index=window.marked_index)
            return [window, ":", self.build_delta(), "→", routed]
        if isinstance(layer, Convolution):
            columns = self.get_kernel_columns()
            magnitudes = np.abs(self.trace.theta[self.l - 1][self.channel][columns]).sum(axis=(1, 2))
            (c,) = self.select_terms(magnitudes, 1).tolist()
            factor = self.build_weight_grid(columns[c], self.format_channel(c, _("kernel")))
        elif isinstance(layer, Dense):
            factor = self.build_weight_grid(self.select_dense_inputs() + 1, "")
        elif isinstance(layer, BatchNormalization):
            gradient = float(self.trace.propagation.weighted_delta[self.l - 1][1 + self.index, 0])
            result = create_scalar(gradient * self.error_scale, symbol, colors=self.delta_colors)
            return [
                self.build_delta(),
                "→",
                result,
            ]  # in training, the whole batch contributes through μ and σ²
        else:
            factor = self.build_dropout_factor() if isinstance(layer, Dropout) else create_scalar(1.0)
        caption = _("this unit’s share") if layer.has_weights else ""
        product = Grid(self.delta * factor.values, symbol, caption, self.delta_colors)
        return [self.build_delta(), "×", factor, "=", product]

    def build_gradient_terms(self) -> list[Term]:
        if isinstance(self.layer, BatchNormalization):
            factor = create_scalar(
                self.get_normalization()[2], "(" + self.input_symbol + " − μ)/√(σ^{2} + ε)"
            )
        else:
            factor = Grid(self.inputs[self.select_dense_inputs()], self.input_symbol, limit=self.input_limit)
        symbol = self.format_symbol(Quantity.ACCUMULATOR, self.l - 1)
        return [
            factor,
            "×",
            self.build_delta(),
            "=",
            Grid(factor.values * self.delta, symbol, _("this unit’s share")),
        ]

    def build_kernel_gradient_terms(self, layer: Convolution) -> list[Term]:
        """Return patch × δ, its sum over the positions up to this one, and its sum over all positions."""
        trace, project = self.trace, self.scene.project
        totals = (
            trace.propagation.Delta[self.l - 1][self.channel][self.get_kernel_columns()] * self.error_scale
        )
        (c,) = self.select_terms(np.abs(totals).sum(axis=(1, 2)), 1).tolist()
        positions = list_positions(trace, self.l, self.channel)
        count = int(np.flatnonzero(positions == self.index)[0]) + 1
        patches = extract_patches(layer.window, self.inputs.reshape(self.input_shape)[c : c + 1])[0]
        visited_patches = patches.reshape(len(positions), *layer.window.size)[
            positions[:count] % len(positions)
        ]
        partial_sum = np.tensordot(trace.delta[self.l][positions[:count], 0], visited_patches, 1)
        limit, symbol = compute_limit(totals[c]), self.format_symbol(Quantity.ACCUMULATOR, self.l - 1)
        caption = _("sum of {count} of {total} positions").format(count=count, total=len(positions))
        return [
            Grid(
                self.get_patch()[c],
                self.input_symbol,
                self.format_channel(c, _("patch")),
                limit=self.input_limit,
            ),
            "×",
            self.build_delta(),
            "→",
            Grid(to_upright(project, partial_sum) * self.error_scale, "", caption, limit=limit),
            "⋯",
            Grid(totals[c], symbol, _("this example’s share"), limit=limit),
        ]


def build_detail_terms(scene: Scene, detail: Detail, rect: Rect) -> list[Term]:
    """Return the equation of `detail`, with as many channels as fit in `rect`."""
    return [
        extract_exponent(term) if isinstance(term, Grid) else term
        for term in _Arithmetic(scene, detail).build_terms(rect)
    ]


def draw_detail(scene: Scene, detail: Detail, rect: Rect, title_indent: float = 0.0) -> Iterator[Shape]:
    """Draw the arithmetic of `detail` on an opaque band."""
    theme, (x, y, w, h) = scene.theme, rect
    yield Box(rect, theme.surface)
    yield Line(x + 10, y + 0.5, x + w - 10, y + 0.5, theme.border)
    title = describe_unit(scene.project, detail.unit, scene.notation)
    yield Text(x + 12 + title_indent, y + 13, title, theme.text_color, 11, LEFT, max_width=round(w / 2))
    equation_rect = Rect(x + 8, y + TITLE_HEIGHT + 2, w - 16, h - TITLE_HEIGHT - 3)
    yield from draw_equation(build_detail_terms(scene, detail, equation_rect), equation_rect, theme)
