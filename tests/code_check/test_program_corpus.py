"""The corpus and the oracle that measure the code checker are themselves correct."""

import shutil

import pytest

from tests.support.program_oracle import is_close, is_consistent, load_namespace, read_source, run_octave
from tests.support.program_probes import OCTAVE_PROBES, PYTHON_PROBES, classify_variant


@pytest.mark.parametrize("name", PYTHON_PROBES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_python_program_passes_oracle(name):
    namespace = load_namespace(read_source(name))
    assert all(is_consistent(probe, namespace) for probe in PYTHON_PROBES[name])


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
@pytest.mark.parametrize("name", OCTAVE_PROBES)
def test_octave_program_passes_oracle(name):
    _, gradient, numerical_gradient = run_octave(name, read_source(name), *OCTAVE_PROBES[name])
    assert is_close(gradient, numerical_gradient)


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [
        ("sigmoid_derivative(output) * error", "unchanged"),
        ("error", "correct"),  # the gradient of the cross-entropy
        ("error * output", "faulty"),
        ("error @ output", "raises"),
    ],
)
def test_oracle_classifies_variant(replacement, expected):
    source = read_source("plain_xor_loop.py").replace("error * sigmoid_derivative(output)", replacement)
    assert classify_variant("plain_xor_loop.py", source) == expected
