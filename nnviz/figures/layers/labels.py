"""The names of layers, shapes and units."""

from nnviz.i18n import _
from nnviz.nn.layers import (
    AveragePooling,
    BatchNormalization,
    Convolution,
    Dense,
    Dropout,
    Layer,
    MaxPooling,
    Shape,
)
from nnviz.nn.parameters import Unit
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.project import Project
from nnviz.steps.windows import is_transposed, locate_unit


def format_shape(shape: Shape, is_transposed: bool = False) -> str:
    """Return "8×16×16" for feature maps. With `is_transposed`, the last two sizes are exchanged."""
    return "×".join(map(str, (*shape[:-2], *shape[:-3:-1]) if is_transposed else shape))


def get_layer_title(layer: Layer, is_transposed: bool = False) -> str:
    match layer:
        case Dense():
            return _("Dense")
        case Convolution():
            return _("Conv {size}").format(size=format_shape(layer.window.size, is_transposed))
        case MaxPooling():
            return _("Max pool {size}").format(size=format_shape(layer.window.size, is_transposed))
        case AveragePooling():
            return _("Avg pool {size}").format(size=format_shape(layer.window.size, is_transposed))
        case Dropout():
            return _("Dropout {rate:g}").format(rate=layer.rate)
        case BatchNormalization():
            return _("Batch norm")
    return _("Activation")


def describe_unit(project: Project, unit: Unit, notation: Notation) -> str:
    """Return the name of `unit`: its symbol, and for a pixel its upright position, counted from 1."""
    shape = project.network.architecture.shapes[unit.l - 1]
    if len(shape) == 1:
        return _("Neuron {name}").format(name=notation.format_text(Symbol(Quantity.ACTIVATION, *unit)))
    channel, *position = locate_unit(shape, unit.j)
    row, column = position[::-1] if is_transposed(project) else position
    return _("Map {channel} of {name}, row {row}, column {column}").format(
        name=notation.format_text(Symbol(Quantity.ACTIVATION, unit.l)),
        channel=channel + 1,
        row=row + 1,
        column=column + 1,
    )
