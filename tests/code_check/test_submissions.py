"""Programs written as students write them, unchanged and with one mistake each."""

from dataclasses import replace
from pathlib import Path

import pytest

from nnviz.code_check import engine, repair
from nnviz.code_check.report import CheckOptions
from nnviz.code_check.source import read_source

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # np.matrix
FIXTURES = Path(__file__).parents[1] / "fixtures"
# For each program: (the correct text, its faulty replacement).
MISTAKES = {
    "submissions/ex4_matrix_class.py": [("D2 = D2 + d3", "D2 = d3")],
    "submissions/mls_logistic_loops.py": [("        z_wb += b", "            z_wb += b")],
    "submissions/nielsen_update.py": [
        ("reversed(range(len(self.weights)))", "reversed(range(len(self.weights) - 1))"),
        ("eta * lmbda / n", "lmbda / n"),
    ],
    "submissions/layer_objects_update.py": [
        ("(1 - np.tanh(self.input) ** 2)", "(1 - self.input ** 2)"),
        ("self.bias -= learning", "self.bias += learning"),
    ],
    "submissions/layer_objects_gradients.py": [
        ("dout.sum(axis=0)", "dout.mean(axis=0)"),
        ("return dout * self.mask", "return dout * (dout > 0)"),
    ],
    "submissions/cs231n_two_layer.py": [("cache2 = affine_forward", "cache2 = affine_relu_forward")],
    "submissions/cs231n_fc_net.py": [("(out, gamma, beta,", "(out, beta, gamma,")],
    "submissions/dls_training.py": [
        ("2 / layers_dims[l - 1]", "2 / layers_dims[l]"),
        ("random.randn(", "random.rand("),
        ("X[:, count * mini_batch_size:]", "X[:, count:]"),
        ("/ (2 * epsilon)", "/ 2 * epsilon"),
    ],
    "programs/nielsen_quadratic.py": [("sigmoid_prime(zs[-1])", "sigmoid_prime(zs[0])")],
    "programs/dls_planar.py": [("np.tanh(Z1)", "sigmoid(Z1)")],
    "programs/dls_convolution.py": [
        ("vert_start = h * stride", "vert_start = h"),
        ("np.mean(window)", "np.sum(window)"),
        ("+= mask * dA", "= mask * dA"),
    ],
    "programs/cs231n_convolution.py": [("w[f]) + b[f]", "w[f] + b[f])"), ("db = np.sum(", "db = np.mean(")],
    "programs/cs231n_normalization.py": [
        ("np.sqrt(var + eps)", "np.sqrt(var) + eps"),
        ("(1 - momentum) * var", "(1 - momentum) * std"),
        ("(x, mu, std, x_hat, gamma)", "(x, mu, var, x_hat, gamma)"),
        ("< p) / p", "> p) / p"),
        ("dx = dout * mask", "dx = dout"),
        ("1, 0.01)", "1, 0)"),
    ],
}


def check_edited_program(name, original, replacement):
    """Return the report, and the line of the edit."""
    source = read_source(FIXTURES / name)
    line = source.text[: source.text.index(original)].count("\n") + 1
    edited = replace(source, text=source.text.replace(original, replacement, 1))
    return engine.check_source(edited, CheckOptions()), line


@pytest.mark.parametrize("path", sorted((FIXTURES / "submissions").glob("*.py")), ids=lambda path: path.name)
def test_correct_submission_is_accepted(path):
    report = engine.check_source(read_source(path), CheckOptions())
    assert report.ok and report.functions and not report.unchecked


@pytest.mark.parametrize(
    ("name", "original", "replacement"), [(name, *pair) for name, pairs in MISTAKES.items() for pair in pairs]
)
def test_first_finding_is_on_faulty_line(name, original, replacement, monkeypatch):
    monkeypatch.setattr(engine, "_SEARCH_SECONDS", 3.0)  # the result must not depend on the machine's speed
    monkeypatch.setattr(repair, "_COMPARISON_SECONDS", 0.5)
    report, line = check_edited_program(name, original, replacement)
    assert (report.exit_status, report.findings[0].line) == (1, line)


@pytest.mark.parametrize(
    ("name", "original", "replacement"),
    [
        ("programs/cs231n_normalization.py", "< p) / p", "> p) / (1 - p)"),  # p as in the early editions
        ("submissions/dls_training.py", "np.random.permutation(m)", "np.random.default_rng().permutation(m)"),
        ("submissions/dls_training.py", "np.random.seed(3)", "pass"),
        ("submissions/layer_objects_gradients.py", "return d / len(self.y)", "return d"),
    ],
)
def test_correct_variant_is_accepted(name, original, replacement):
    assert check_edited_program(name, original, replacement)[0].ok


def test_unused_lambda_in_gradient_is_detected():
    statement = "grad[1:] += lam / len(X) * theta[1:]"
    assert check_edited_program("programs/ex2_separate_functions.py", statement, "pass")[0].exit_status == 1


def test_missing_gradient_is_named():
    statement = "grads['b2'] = np.sum(dscores, axis=0)"
    report, _line = check_edited_program("programs/cs231n_two_layer_2020.py", statement, "pass")
    assert "`b2` is missing from the result." in report.message


def test_fix_of_derivative_keeps_its_parameter_meaning():
    report, _line = check_edited_program("programs/plain_xor_loop.py", "(1 - activation)", "activation")
    assert [finding.fix.strip() for finding in report.findings] == ["return activation * (1 - activation)"]
