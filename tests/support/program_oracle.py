"""Classify variants of the programs in tests/fixtures/programs, without using nnviz.

Each program has probes that call it with its known signature. A variant is faulty if a probe's results change
and its gradient is not the finite-difference gradient of its own cost or forward pass.
"""

import ast
import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

PROGRAM_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "programs"
STEP_SIZE = 1e-5
MAX_TRACED_LINES = 200_000
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(7, 4))
LABELS = np.array([0, 2, 1, 1, 0, 2, 2])
BINARY = np.array([1.0, 0, 0, 1, 1, 0, 1])
ONE_HOT = np.eye(3)[LABELS]
UPSTREAM = RANDOM.normal(size=(7, 3))


@dataclass(frozen=True)
class Probe:
    """`evaluate(namespace, *parameters)` returns (value, gradients) for parameters with these `shapes`.

    The value is the cost, or the network's output if `targets` is set. With `expected`, there is no gradient:
    `evaluate` returns a list of arrays, and `expected(*parameters)` returns their correct values.
    """

    shapes: list
    evaluate: Callable
    targets: np.ndarray | None = None
    expected: Callable | None = None


def flatten_arrays(arrays):
    return np.concatenate([np.ravel(np.asarray(array, dtype=float)) for array in arrays])


def is_close(actual, expected):
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-5, atol=1e-7)


def read_source(name):
    text = (PROGRAM_DIRECTORY / name).read_text(encoding="utf-8")
    if not name.endswith(".ipynb"):
        return text
    cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    return "import numpy as np\n" + "\n".join(cell for cell in cells if cell.startswith("def "))


def load_namespace(source):
    """Run the definitions in `source`. A script's loop body is stored under "loop_body", and not run."""
    statements = ast.parse(
        source.replace("from cs231n_layers import *", read_source("cs231n_layers.py"))
    ).body
    loop = next((node for node in statements if isinstance(node, ast.For)), None)
    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign)
    namespace = {}
    for node in statements:
        text = ast.unparse(node)
        is_constant = not isinstance(node, ast.Assign) or loop or isinstance(node.value, ast.Constant)
        if isinstance(node, kinds) and is_constant and "matplotlib" not in text and "optimize as" not in text:
            exec(compile(text, "<program>", "exec"), namespace)
    if loop:
        namespace[loop.target.id] = 1
        namespace["loop_body"] = compile(ast.Module(loop.body, []), "<program>", "exec")
    return namespace


def create_parameters(probe):
    random = np.random.default_rng(1)
    return [random.normal(0.1, 0.6, size=shape) for shape in probe.shapes]


def run_probe(probe, namespace, parameters):
    return probe.evaluate(namespace, *[parameter.copy() for parameter in parameters])


def compute_costs(probe, value):
    """Return the program's own cost, or each usual cost of its output."""
    if probe.targets is None:
        return np.ravel(value).astype(float)
    y = probe.targets
    cross_entropy = -np.sum(y * np.log(value))
    return np.array(
        [np.sum((value - y) ** 2), cross_entropy, cross_entropy - np.sum((1 - y) * np.log(1 - value))]
    )


def is_consistent(probe, namespace):
    parameters = create_parameters(probe)
    results = run_probe(probe, namespace, parameters)
    if probe.expected:
        return is_close(flatten_arrays(results), flatten_arrays(probe.expected(*parameters)))
    gradient, rows = flatten_arrays(results[1]), []
    for parameter in parameters:
        for index in np.ndindex(parameter.shape):
            original, costs = parameter[index], []
            for offset in (STEP_SIZE, -STEP_SIZE):
                parameter[index] = original + offset
                costs.append(compute_costs(probe, run_probe(probe, namespace, parameters)[0]))
            parameter[index] = original
            rows.append((costs[0] - costs[1]) / (2 * STEP_SIZE))
    for numerical in np.transpose(rows):
        # Without a cost in the program, a positive factor is only another learning rate.
        factor = 1 if probe.targets is None else np.linalg.norm(gradient) / np.linalg.norm(numerical)
        if factor > 0 and is_close(gradient, factor * numerical):
            return True
    return False


def collect_results(probe, namespace):
    """Run `probe` once. Raise TimeoutError after MAX_TRACED_LINES lines, so that an endless loop ends."""
    line_count = 0

    def count_line(frame, event, argument):
        nonlocal line_count
        line_count += 1
        if line_count > MAX_TRACED_LINES:
            raise TimeoutError
        return count_line

    previous_tracer = sys.gettrace()
    sys.settrace(count_line)
    try:
        results = run_probe(probe, namespace, create_parameters(probe))
    finally:
        sys.settrace(previous_tracer)
    return flatten_arrays(results if probe.expected else [results[0], *results[1]])


def classify_python(source, original, probes):
    """Return "unchanged", "correct" (with other results), "faulty" or "raises"."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        reference = load_namespace(original)
        expected = [collect_results(probe, reference) for probe in probes]
        try:
            namespace = load_namespace(source)
            changed = [
                probe
                for probe, values in zip(probes, expected)
                if not is_close(collect_results(probe, namespace), values)
            ]
            if not changed:
                return "unchanged"
            return "correct" if all(is_consistent(probe, namespace) for probe in changed) else "faulty"
        except Exception:
            return "raises"


OCTAVE_PROBE = """
randn('state', 1); X = randn(7, 4); labels = [1 3 2 2 1 3 3]'; binary = [1 0 0 1 1 0 1]';
p = 0.6 * randn({size}, 1);
function [J, g] = evaluate(p, X, labels, binary)
  {call}
end
evalc('[J, g] = evaluate(p, X, labels, binary);');
numerical = zeros(size(p));
for i = 1:numel(p)
  e = 1e-5 * ((1:numel(p))' == i);
  evalc('difference = evaluate(p + e, X, labels, binary) - evaluate(p - e, X, labels, binary);');
  numerical(i) = difference(1) / 2e-5;
end
printf('%.17g ', J); printf('\\n'); printf('%.17g ', g); printf('\\n'); printf('%.17g ', numerical);
"""


@cache
def run_octave(name, source, size, call):
    """Return (J, gradient, numerical gradient) of the Octave file `name` with `source`, or None on error."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(PROGRAM_DIRECTORY / "octave", directory, dirs_exist_ok=True)
        definitions = ""
        if source.startswith("function"):
            Path(directory, Path(name).name).write_text(source, encoding="utf-8")
        else:
            definitions = source[source.index("function") : source.index("\nend\n") + 5]
        script = "1;\n" + definitions + OCTAVE_PROBE.format(size=size, call=call)
        Path(directory, "probe.m").write_text(script, encoding="utf-8")
        command = ["octave-cli", "--norc", "--no-history", "--quiet", "probe.m"]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)
    if result.returncode:
        return None
    return [np.array(line.split(), dtype=float) for line in result.stdout.split("\n")[-3:]]


def classify_octave(name, source, size, call):
    results = run_octave(name, source, size, call)
    if results is None:
        return "raises"
    if is_close(
        flatten_arrays(results[:2]), flatten_arrays(run_octave(name, read_source(name), size, call)[:2])
    ):
        return "unchanged"
    return "correct" if results[0].size == 1 and is_close(results[1], results[2]) else "faulty"
