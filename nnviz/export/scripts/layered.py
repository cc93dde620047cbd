"""The parts of the script templates for a network that is not dense. They compute inference."""

from nnviz.export.scripts.common import format_numbers, indent_lines, render_template
from nnviz.nn.activations import ACTIVATIONS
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
)
from nnviz.nn.network import Network
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity

_COMMENTS = (
    "The weights of a filter and the pixels of X are in the order of channel, row and column.",
    "In batch normalization the weight is gamma and the bias is beta.",
)


def _format_parameters(network: Network, *, is_octave: bool) -> str:
    arrays = get_notation().to_named_arrays(Quantity.WEIGHT, network.theta)
    for l, statistics in network.statistics.items():
        arrays[f"mean{l}"], arrays[f"variance{l}"] = statistics.T
    lines = [f"{'%' if is_octave else '#'} {comment}" for comment in _COMMENTS]
    for name, array in arrays.items():
        rows = ("  " + format_numbers(row, " ") for row in array.reshape(-1, array.shape[-1]).tolist())
        if is_octave:
            lines += [f"{name} = [", *rows, "];"]
        else:
            lines += [f'{name} = np.loadtxt(io.StringIO("""', *rows, f'"""), ndmin={array.ndim})']
    return "\n".join(lines)


def _format_weights_and_bias(l: int, *, is_octave: bool = False) -> tuple[str, str]:
    """Return the expressions for a layer's units × inputs matrix and its bias, flat or an Octave row."""
    notation = get_notation()
    W, b = (notation.format_identifier(quantity, l) for quantity in (Quantity.WEIGHT, Quantity.BIAS))
    if not notation.has_bias_vector:
        return (f"{W}(:, 2:end)", f"{W}(:, 1)'") if is_octave else (f"{W}[:, 1:]", f"{W}[:, 0]")
    if is_octave:
        return W + "'" * notation.is_source_index_first, f"{b}(:)'"
    return W + ".T" * notation.is_source_index_first, f"{b}.ravel()"


def _format_z(l: int, layer: Layer, shape: Shape, *, is_octave: bool) -> str:
    """Return the expression for z, given the `a` of the layer before, which has `shape`."""
    prefix, (W, b) = "nn_" * is_octave, _format_weights_and_bias(l, is_octave=is_octave)
    if isinstance(layer, Convolution | Pooling):
        window = layer.window
        padding = [*window.padding[0], *window.padding[1]]
        geometry = f"{list(shape)}, {list(window.size)}, {list(window.stride)}, {padding}"
    match layer:
        case Dense():
            return f"a * ({W})' + {b}" if is_octave else f"{W} @ a + {b}[:, None]"
        case Convolution():
            return f"{prefix}convolve(a, {W}, {b}, {geometry})"
        case MaxPooling():
            return f"{prefix}pool_maximum(a, {geometry})"
        case AveragePooling():
            return f"{prefix}pool_average(a, {int(layer.counts_padding)}, {geometry})"
        case BatchNormalization():
            return f"{prefix}normalize(a, {W}, {b}, mean{l}, variance{l}, {layer.epsilon!r})"
        case Dropout():
            return f"a{';  %' if is_octave else '  #'} dropout acts only in training"
    return "a"


def _list_forward_statements(network: Network, *, is_octave: bool) -> list[str]:
    statements = []
    for l, (layer, shape) in enumerate(zip(network.layers, network.architecture.shapes), 1):
        activation, z = ACTIVATIONS[layer.activation], _format_z(l, layer, shape, is_octave=is_octave)
        statements.append(f"z = {z}" + ";" * (is_octave and ";" not in z))
        statements += (activation.octave_code if is_octave else activation.numpy_code).splitlines()
    return statements


def build_layered_numpy_parts(network: Network) -> tuple[str, dict[str, str]]:
    """Return the definitions of the parameters, and the other parts."""
    statements = _list_forward_statements(network, is_octave=False)
    forward = ["a = np.asarray(X, dtype=float).T  # one example in each column", *statements, "a = a.T"]
    functions = "\n\n\n" + render_template("layers.py").rstrip()
    return _format_parameters(network, is_octave=False), {
        "forward": indent_lines(forward, 4),
        "gradient": functions,
    }


def build_layered_octave_parts(network: Network) -> dict[str, str]:
    return {
        "weights": indent_lines(_format_parameters(network, is_octave=True).splitlines(), 2),
        "forward": indent_lines(["a = X;", *_list_forward_statements(network, is_octave=True)], 2),
        "gradient": render_template("layers.m") + "\n",
    }


def _list_torch_modules(l: int, layer: Layer, shape: Shape) -> list[str]:
    W, b = _format_weights_and_bias(l)
    if isinstance(layer, Convolution | Pooling):
        window = layer.window
        padding, geometry = (*window.padding[1], *window.padding[0]), f"{window.size}, {window.stride}"
        zero_padding = [f"nn.ZeroPad2d({padding})"] * window.has_padding
    match layer:
        case Dense():
            linear = f"nn.Linear({layer.get_parameter_shape(shape)[1] - 1}, {layer.unit_count})"
            return [*["nn.Flatten()"] * (len(shape) > 1), f"load({linear}, weight={W}, bias={b})"]
        case Convolution():
            convolution = f"nn.Conv2d({shape[0]}, {layer.filter_count}, {geometry})"
            return [*zero_padding, f"load({convolution}, weight={W}, bias={b})"]
        case MaxPooling():
            return [
                *[f"nn.ConstantPad2d({padding}, -np.inf)"] * window.has_padding,
                f"nn.MaxPool2d({geometry})",
            ]
        case AveragePooling() if window.has_padding and not layer.counts_padding:
            return [f"PixelAverage({zero_padding[0]}, nn.AvgPool2d({geometry}))"]
        case AveragePooling():
            return [*zero_padding, f"nn.AvgPool2d({geometry})"]
        case BatchNormalization():
            options = f"{shape[0]}, {layer.epsilon!r}, {1 - layer.momentum:g}"
            state = f"weight={W}, bias={b}, running_mean=mean{l}, running_var=variance{l}"
            return [f"load(nn.BatchNorm{2 if len(shape) > 1 else 1}d({options}), {state})"]
        case Dropout():
            return [f"nn.Dropout({layer.rate!r})"]
    return []


def build_layered_torch_parts(network: Network) -> tuple[str, dict[str, str]]:
    """Return the definitions of the parameters, and the other parts."""
    shapes = network.architecture.shapes
    modules = [f"nn.Unflatten(1, {shapes[0]})"] * (len(shapes[0]) > 1)
    for l, layer in enumerate(network.layers, 1):
        modules += _list_torch_modules(l, layer, shapes[l - 1])
        modules += ["nn.Flatten()"] * (l == len(network.layers) and len(shapes[l]) > 1)
        modules += [f"nn.{ACTIVATIONS[layer.activation].torch_module}"] * (layer.activation != "linear")
    return _format_parameters(network, is_octave=False), {
        "forward": indent_lines((f"{module}," for module in modules), 4),
        "build_layer": render_template("torch_layers.py").rstrip(),
        "gradient": "",
    }
