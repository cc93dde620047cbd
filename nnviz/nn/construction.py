"""A fresh network from the text form of its layers."""

from collections.abc import Sequence
from numbers import Integral

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.layers import Dense
from nnviz.nn.network import Network
from nnviz.nn.settings import Settings
from nnviz.validation import check_integer_range


def create_network(
    input_shape: int | Sequence[int],
    layers: str,
    output_count: int,
    output: str | None = None,
    seed: int = 0,
    init: str = "he",
) -> Network:
    """Return a network with the hidden `layers`, written as for `--layers`, and a dense output layer.

    `input_shape` is n, (height, width) or (channels, height, width). `output` defaults to softmax, or to the
    sigmoid for a single output.
    """
    shape = tuple(input_shape) if isinstance(input_shape, Sequence) else (input_shape,)
    if not (1 <= len(shape) <= 3 and all(isinstance(length, Integral) and length > 0 for length in shape)):
        raise InputError(
            _("input_shape={shape} must be n, (height, width) or (channels, height, width).").format(
                shape=input_shape
            )
        )
    check_integer_range("output_count", output_count, 1)
    output_layer = Dense(output_count, output or ("softmax" if output_count > 1 else "sigmoid"))
    architecture = Architecture(
        (1,) * (len(shape) == 2) + tuple(map(int, shape)),
        (*parse_layers(str(layers)), output_layer),
        "squared" if output == "linear" else "cross-entropy",
    )
    return Network.from_architecture(architecture).reinitialize_weights(Settings(init=init, seed=seed))
