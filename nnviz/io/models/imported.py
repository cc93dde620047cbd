"""A model from another library, and the errors that its readers share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.network import Network


@dataclass(frozen=True, eq=False)
class ImportedModel:
    """`network` takes (x − `input_offset`) / `input_scale`, with the pixels of x in (C, H, W) order."""

    network: Network
    image_shape: ImageShape | None
    input_offset: Array
    input_scale: Array


class UnsupportedError(Exception):
    """An operation has an option or a position that nnviz cannot represent. The argument names it."""


def create_unsupported_error(part: str) -> InputError:
    return InputError(
        _(
            "nnviz cannot represent “{part}”. It takes one sequence of dense, 2-D convolutional, pooling, "
            "dropout and batch normalization layers, with sigmoid, tanh, ReLU or leaky ReLU, and a last "
            "softmax."
        ).format(part=part[:200])
    )


@contextmanager
def translate_model_errors(part: str) -> Iterator[None]:
    """Raise `InputError`, naming the operation or file `part`, if it is unsupported or malformed."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except UnsupportedError as error:
        raise create_unsupported_error(f"{part}: {error}" if error.args else part) from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(
            _("“{part}” in this model is invalid ({reason}). Save the model again.").format(
                part=part[:200], reason=f"{type(error).__name__}: {error}"[:200]
            )
        ) from None


def require_options(options: Mapping[str, Any], **supported_values: tuple[object, ...]) -> None:
    """Raise `UnsupportedError` for an entry of `options` that has none of its `supported_values`."""
    for name, values in supported_values.items():
        if name in options and options[name] not in values:
            raise UnsupportedError(f"{name}={options[name]}")
