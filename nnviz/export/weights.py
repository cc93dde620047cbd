"""The weights for other programs: MATLAB and Octave, numpy, and LaTeX."""

import io
from typing import Any, Literal

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.scaling import IDENTITY_SCALING, Scaling
from nnviz.io.formats import MODEL_VARIABLE
from nnviz.io.models.model_record import encode_model
from nnviz.io.models.weights import TRANSPOSED_VARIABLE
from nnviz.nn.network import Network
from nnviz.notation.notations import THETA, Notation, get_notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.project import Project
from nnviz.validation import check_choice

# Size limits of one matrix block. amsmath allows at most 10 columns by default.
MAX_PAGE_ROWS, MAX_PAGE_COLUMNS, MAX_PAGE_CHARACTERS = 30, 10, 60


def encode_weights(project: Project, file_format: Literal["mat", "npz"]) -> bytes:
    """Return a .mat or .npz file with the notation's arrays, the scaling if any, and the model record."""
    check_choice("format", file_format, ("mat", "npz"))
    scaling = Scaling.from_dataset(project.data)
    notation = get_notation()
    thetas = dict(enumerate(project.network.theta.values(), 1))  # without gaps for layers that have none
    matrices: dict[str, Any] = notation.to_named_arrays(Quantity.WEIGHT, thetas)
    if notation.has_bias_vector:
        matrices[TRANSPOSED_VARIABLE] = int(notation.is_source_index_first)
    matrices |= (scaling._asdict() if scaling else {}) | {MODEL_VARIABLE: encode_model(project)}
    file = io.BytesIO()
    if file_format == "mat":
        from scipy.io import savemat

        savemat(file, matrices)
    else:
        np.savez(file, **matrices)
    return file.getvalue()


def format_weights_latex(
    network: Network, scaling: Scaling = IDENTITY_SCALING, notation: Notation = THETA
) -> str:
    """Return each Θ, or each W and b, as a LaTeX display equation, with four significant digits.

    A matrix that exceeds a page is split into blocks, each labelled with its row and column ranges.
    """
    equations = [
        equation
        for l, theta in network.theta.items()
        for quantity, part in zip((Quantity.WEIGHT, Quantity.BIAS), notation.split_matrix(theta))
        if part is not None
        for equation in _format_matrix_blocks(
            notation.format_latex(Symbol(quantity, l)), np.atleast_2d(part), int(notation.has_bias_vector)
        )
    ]
    bias_comment = "" if notation.has_bias_vector else " Column 0 is the bias."
    scaling_comment = "% These weights are for the scaled data.\n" if scaling else ""
    return f"% Needs \\usepackage{{amsmath}}.{bias_comment}\n" + scaling_comment + "\n".join(equations)


def _format_matrix_blocks(matrix_name: str, theta: Array, first_column: int) -> list[str]:
    cells = np.array([[f"{value + 0.0:.4g}" for value in row] for row in theta.tolist()])
    max_cell_length = max(len(cell) + 2 * ("e" in cell) for cell in cells.flat)
    width, blocks = min(MAX_PAGE_COLUMNS, MAX_PAGE_CHARACTERS // (max_cell_length + 2)), []
    for top in range(0, len(cells), MAX_PAGE_ROWS):
        for left in range(0, cells.shape[1], width):
            block = cells[top : top + MAX_PAGE_ROWS, left : left + width]
            name = matrix_name
            if block.shape != cells.shape:
                start = left + first_column
                name += rf"_{{{top + 1}:{top + len(block)},\,{start}:{start + block.shape[1] - 1}}}"
            body = " \\\\\n".join("  " + " & ".join(map(_format_latex_number, row)) for row in block)
            blocks.append(f"\\[\n{name} = \\begin{{bmatrix}}\n{body}\n\\end{{bmatrix}}\n\\]\n")
    return blocks


def _format_latex_number(text: str) -> str:
    mantissa, _e, exponent = text.partition("e")
    return rf"{mantissa}{{\cdot}}10^{{{int(exponent)}}}" if exponent else mantissa
