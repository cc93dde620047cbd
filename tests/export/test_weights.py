import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy.io import loadmat

from nnviz import Network
from nnviz.export.weights import encode_weights, format_weights_latex
from nnviz.pairing import create_project_from_arrays
from nnviz.presets import load_preset


@pytest.mark.parametrize(("file_format", "loader"), [("mat", loadmat), ("npz", np.load)])
def test_weight_files_round_trip_exactly(file_format, loader):
    network = Network.random([3, 4, 1])
    loaded = loader(io.BytesIO(encode_weights(create_project_from_arrays(network), file_format)))
    for l, theta in network.theta.items():
        np.testing.assert_array_equal(loaded[f"Theta{l}"], theta, strict=True)


def test_small_matrix_is_one_latex_block():
    text = " ".join(format_weights_latex(load_preset("xnor").network).split())
    assert r"\Theta^{(1)} = \begin{bmatrix} -30 & 20 & 20 \\ 10 & -20 & -20 \end{bmatrix}" in text


def test_latex_blocks_preserve_entry_indices():
    theta = Network.random([44, 35], epsilon=2e-3).theta[1]
    text = format_weights_latex(Network([theta])).replace(r"{\cdot}10^{", "e")
    parsed_theta = np.zeros(theta.shape)
    for *bounds, body in re.findall(
        r"_\{(\d+):(\d+),\\,(\d+):(\d+)\} = \\begin\{bmatrix\}(.*?)\\end", text, re.S
    ):
        top, bottom, left, right = map(int, bounds)
        rows = [row.split("&") for row in body.replace("}", "").split(r"\\")]
        parsed_theta[top - 1 : bottom, left : right + 1] = np.array(rows, float)
    np.testing.assert_allclose(parsed_theta, theta, rtol=5e-4)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_wide_matrices_compile_without_overflow(tmp_path):
    networks = [
        Network.random([400, 25, 10]),
        Network.random([12, 70, 1], epsilon=1e-7),
        Network.zeros([30, 2]),
    ]
    body = "\n".join(map(format_weights_latex, networks))
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "theta.tex").write_text(f"{preamble}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "theta.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert result.returncode == 0
    assert b"Overfull" not in result.stdout
