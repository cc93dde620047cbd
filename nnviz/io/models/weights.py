"""Read Theta1, … or W1, b1, … from one file, one file each, text, an unrolled vector or a saved model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.scaling import IDENTITY_SCALING, Scaling, rescale_matrices
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.literals import parse_variables
from nnviz.io.arrays.variables import extract_matrices, format_array_shapes, read_array_file
from nnviz.io.file_kind import list_weight_files
from nnviz.io.formats import MODEL_VARIABLE, THETA_NAME_PATTERN, UNROLLED_NAME_PATTERN, detect_format
from nnviz.io.model_formats import ModelFormat, detect_model_format
from nnviz.io.models.imported import ImportedModel, translate_model_errors
from nnviz.io.models.layer_parameters import Parameter, join_parameters
from nnviz.io.models.state_dict import StateDict, read_state_dict
from nnviz.io.parameter_names import has_separate_biases, parse_parameter_name
from nnviz.io.streams import read_text
from nnviz.nn.arguments import check_layer_sizes
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import count_weights, split_layers
from nnviz.project.model import Model
from nnviz.project.training_record import TrainingRecord
from nnviz.validation import to_finite_array

TRANSPOSED_VARIABLE = "nnviz_transposed"  # in an exported file: 1 if W is inputs × units, else 0
_COURSE_LAYER_SIZES = (400, 25, 10)  # default layer sizes for an unrolled vector


@dataclass(frozen=True, eq=False)
class WeightsFile:
    """The contents of weights files. `model` is None if they have only matrices or an unrolled vector."""

    title: str
    matrices: list[Array]
    model: Model | None = None
    training_record: TrainingRecord = field(default_factory=TrainingRecord)
    implied_functions: dict[str, str] = field(default_factory=dict)  # scaling implies linear output
    has_separate_biases: bool = False  # whether the source has W1, b1, …
    imported: ImportedModel | StateDict | None = None  # from another library; `matrices` is then empty

    def get_matrices(
        self, layer_sizes: Sequence[int] | None = None, hidden_sizes: Sequence[int] | None = None
    ) -> list[Array]:
        """Return Θ⁽¹⁾, Θ⁽²⁾, … for the current network's `layer_sizes` and the requested `hidden_sizes`."""
        thetas = self.matrices
        if not (self.model or self.has_separate_biases) and len(thetas) == 1 and 1 in thetas[0].shape:
            thetas = _reshape_vector(thetas[0], layer_sizes, hidden_sizes)
        actual_sizes = [len(theta) for theta in thetas[:-1]]
        if hidden_sizes is not None and list(hidden_sizes) != actual_sizes:
            raise InputError(
                _(
                    "These weights have the hidden layers [{found}]. "
                    "Give those sizes to --hidden or --layers, or leave the option out."
                ).format(found=",".join(map(str, actual_sizes)))
            )
        return thetas


class _Variables(NamedTuple):
    """The contents of one file or text. `flat_names` are those that may be a row or a column."""

    path: Path
    arrays: dict[str, Array]
    flat_names: frozenset[str]
    text: str = ""


def read_weights(source: Sequence[Path] | str, is_transposed: bool | None = None) -> WeightsFile:
    """Read files and directories, or pasted text. `is_transposed` is as in `join_parameters`."""
    if isinstance(source, str):
        files = [_convert_variables(_parse_text(source, Path(_("Pasted weights"))), is_transposed)]
    else:
        files = _read_files(_expand_directories(source), is_transposed)
    matrices = [theta for file in files for theta in file.matrices]
    matrices = [to_finite_array(theta, f"Theta{l}") for l, theta in enumerate(matrices, 1)]
    if len(files) > 1 and (model_file := next((file for file in files if file.model or file.imported), None)):
        raise InputError(
            _("“{path}” is a whole model. Give no other weights with it.").format(path=model_file.title)
        )
    return replace(files[0], matrices=matrices)


def _expand_directories(paths: Sequence[Path]) -> list[Path]:
    return [
        file for path in map(Path, paths) for file in (path.is_dir() and list_weight_files(path)) or [path]
    ]


def _read_files(paths: list[Path], is_transposed: bool | None) -> list[WeightsFile]:
    if len(paths) > 1 and has_separate_biases(path.stem for path in paths):
        parameters = [_read_parameter(path) for path in paths]
        matrices = join_parameters(parameters, is_transposed)
        return [WeightsFile(paths[0].absolute().parent.name, matrices, has_separate_biases=True)]
    return [_read_file(path, is_transposed) for path in _sort_paths(paths)]


def _read_parameter(path: Path) -> Parameter:
    """Read a file of one matrix, which takes the file's name."""
    variables = _read_variables(path)
    matrices = _select_numeric(variables.arrays)
    if len(matrices) != 1 or not parse_parameter_name(path.stem):
        raise InputError(
            _("“{path}” holds {contents}. Give files named W1, b1, … with one matrix in each.").format(
                path=path, contents=format_array_shapes(matrices)
            )
        )
    [(name, values)] = matrices.items()
    # np.savetxt writes a flat vector as a column.
    is_flat = name in variables.flat_names or (bool(variables.text) and values.shape[1] == 1)
    is_flat |= bool(variables.text and _list_bias_rows({path.stem: values}))
    return Parameter(path.stem, to_finite_array(values, path.stem), is_flat)


def _parse_text(text: str, path: Path) -> _Variables:
    arrays = parse_variables(text)
    return _Variables(path, arrays, _list_bias_rows(arrays), text)


def _list_bias_rows(arrays: dict[str, Array]) -> frozenset[str]:
    """Return the biases that are rows. In text and in MATLAB files, a flat vector is a row too."""
    return frozenset(
        name
        for name, array in arrays.items()
        if len(array) == 1 and (parsed := parse_parameter_name(name)) and parsed[0] == "biases"
    )


def _read_variables(path: Path) -> _Variables:
    file_format = detect_format(path)
    if file_format in ("assignments", "text"):
        return _parse_text(read_text(path), path)
    array_file = read_array_file(path)
    arrays = extract_matrices(array_file, path)
    is_numpy = file_format in ("npy", "npz")
    return _Variables(path, arrays, array_file.vector_names if is_numpy else _list_bias_rows(arrays))


def _select_numeric(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: array.astype(float) for name, array in arrays.items() if array.dtype.kind != "U"}


def _sort_paths(paths: list[Path]) -> list[Path]:
    """Sort `paths` by layer number (Theta1.csv, Theta2.csv), because drag-and-drop order is arbitrary."""
    layer_by_path = {
        path: int(match[1]) for path in paths if (match := THETA_NAME_PATTERN.search(path.stem)) and match[1]
    }
    return sorted(paths, key=layer_by_path.__getitem__) if len(layer_by_path) == len(paths) else paths


def _read_model_file(path: Path, model_format: ModelFormat) -> WeightsFile:
    if model_format == "safetensors":
        return WeightsFile(path.stem, [], imported=read_state_dict(path))
    if model_format != "onnx":
        from nnviz.io.models.keras_files import read_keras_archive, read_keras_hdf5

        read_keras = read_keras_archive if model_format == "keras" else read_keras_hdf5
        return WeightsFile(path.stem, [], imported=read_keras(path))
    from nnviz.io.models.onnx_reader import convert_onnx, parse_onnx
    from nnviz.io.models.onnx_writer import restore_model

    onnx_model = parse_onnx(path)
    with translate_model_errors("ONNX"):
        restored = restore_model(onnx_model, path)
    if restored:
        return WeightsFile(path.stem, list(restored[0].network.theta.values()), *restored)
    return WeightsFile(path.stem, [], imported=convert_onnx(onnx_model))


def _read_file(path: Path, is_transposed: bool | None) -> WeightsFile:
    if model_format := detect_model_format(path):
        return _read_model_file(path, model_format)
    if detect_format(path) == "project":
        from nnviz.io.project_file import read_project

        project = read_project(path)
        record = project.training_record.archive_rows(project.data)
        return WeightsFile(path.stem, list(project.network.theta.values()), project.model, record)
    return _convert_variables(_read_variables(path), is_transposed)


def _convert_variables(contents: _Variables, is_transposed: bool | None) -> WeightsFile:
    path, arrays, flat_names, text = contents
    variables = _select_numeric(arrays)
    if TRANSPOSED_VARIABLE in variables:
        is_transposed = bool(variables[TRANSPOSED_VARIABLE].any())
    is_separate = has_separate_biases(variables) and not any(map(THETA_NAME_PATTERN.fullmatch, variables))
    if is_separate:
        parameters = [
            Parameter(name, to_finite_array(values, name), name in flat_names)
            for name, values in variables.items()
            if parse_parameter_name(name)
        ]
        matrices = join_parameters(parameters, is_transposed, is_dense=MODEL_VARIABLE not in arrays)
    else:
        matrices = _select_matrices(variables, path)
    if MODEL_VARIABLE in arrays:
        from nnviz.io.models.model_record import decode_model

        return WeightsFile(
            path.stem, matrices, *decode_model(str(arrays[MODEL_VARIABLE].flat[0]), matrices, path)
        )
    scaling_variables = IDENTITY_SCALING._asdict() | variables
    scaling = Scaling(*(np.ravel(scaling_variables[name]) for name in Scaling._fields))
    has_scaled_output = (scaling.output_scale != 1).any() or scaling.output_offset.any()
    functions = {"output": "linear", "cost": "squared"} if has_scaled_output else {}
    if "quadraticcost" in text.casefold():  # saved by Nielsen's network2.py
        functions["cost"] = "squared"
    matrices = _fold_scaling(matrices, scaling, path)
    return WeightsFile(path.stem, matrices, implied_functions=functions, has_separate_biases=is_separate)


def _select_matrices(variables: dict[str, Array], path: Path) -> list[Array]:
    for pattern in (THETA_NAME_PATTERN, re.compile(r"arr_(\d+)")):
        theta_by_layer = {
            int(match[1]): theta
            for name, theta in variables.items()
            if (match := pattern.fullmatch(name)) and match[1]
        }
        if theta_by_layer and max(theta_by_layer) - min(theta_by_layer) == len(theta_by_layer) - 1:
            return [theta_by_layer[l] for l in sorted(theta_by_layer)]
    named_matrices = [
        theta
        for name, theta in variables.items()
        if THETA_NAME_PATTERN.fullmatch(name) or UNROLLED_NAME_PATTERN.fullmatch(name)
    ]
    if len(candidates := named_matrices or list(variables.values())) == 1:
        return candidates
    raise InputError(
        _(
            "“{path}” holds {contents}. Weights must be named Theta1, Theta2, … with no number left out, "
            "or W1, b1, W2, b2, …"
        ).format(path=path, contents=format_array_shapes(variables))
    )


@ignore_float_errors
def _fold_scaling(thetas: list[Array], scaling: Scaling, path: Path) -> list[Array]:
    """Return matrices that compute the same outputs from unscaled data."""
    if not scaling:
        return thetas
    if [len(part) for part in scaling] != [thetas[0].shape[1] - 1] * 2 + [len(thetas[-1])] * 2:
        raise InputError(
            _(
                "The weights in “{path}” do not match the scaling saved with them, or take products of "
                "scaled inputs. Open the project that they came from."
            ).format(path=path)
        )
    return rescale_matrices(thetas, scaling, IDENTITY_SCALING)


def _reshape_vector(
    matrix: Array, layer_sizes: Sequence[int] | None, hidden_sizes: Sequence[int] | None
) -> list[Array]:
    """Invert Octave's `[Theta1(:); Theta2(:)]`. With `hidden_sizes`, infer the number of outputs."""
    vector = matrix.ravel()
    if layer_sizes is None and not hidden_sizes and len(vector) != count_weights(_COURSE_LAYER_SIZES):
        return [vector[None]]
    n, *current_hidden_sizes, K = layer_sizes or _COURSE_LAYER_SIZES
    if hidden_sizes is not None and layer_sizes is not None:
        output_count, remainder = divmod(
            len(vector) - count_weights([n, *hidden_sizes]), [n, *hidden_sizes][-1] + 1
        )
        K = output_count if output_count > 0 and not remainder else K
    single_hidden_sizes = [(len(vector) - K) // (n + 1 + K)]
    for candidate_sizes in (
        [hidden_sizes] if hidden_sizes is not None else [[], current_hidden_sizes, single_hidden_sizes]
    ):
        shape = [n, *candidate_sizes, K]
        if min(shape) > 0 and count_weights(shape) == len(vector):
            check_layer_sizes(shape)
            return list(split_layers(vector, shape, column_major=True).values())
    if len(matrix) == K == 1 and not hidden_sizes:
        return [matrix]  # a single unit's weights; the network reports any shape mismatch
    shape = [n, *(hidden_sizes or ()), K]
    raise InputError(
        _(
            "These weights are a vector of {count:,} numbers, but a {sizes} network has {needed:,}, "
            "biases included. Give the data, and the hidden layers’ sizes with --hidden."
        ).format(count=len(vector), sizes="-".join(map(str, shape)), needed=count_weights(shape))
    )
