import tracemalloc
from dataclasses import replace

import pytest

from nnviz import Network, load
from nnviz.export.handout import format_worked_example, stream_worked_example
from nnviz.steps.sequence import StepSequence
from tests.support.viewers import MARKUP_NAMES, compile_latex, run_cli


def test_text_trace_lists_mazur_values_in_order():
    text = run_cli("trace", "mazur").stdout
    offsets = [
        text.index(n) for n in ("0.3775", "0.5933", "0.7514", "0.2984", "0.1385", "✗ 0.06024", "0.3589")
    ]
    assert offsets == sorted(offsets)


def test_single_example_trace_ends_with_full_gradient():
    full_trace, single_example_trace = (
        run_cli("trace", "xnor").stdout,
        run_cli("trace", "xnor", "--example", 3).stdout,
    )
    assert (
        full_trace.count("of 4\n") == 4
        and single_example_trace.count("of 4\n") == 1
        and "Example 3 of 4" in single_example_trace
    )
    assert "other examples" in single_example_trace and "other examples" not in full_trace
    assert full_trace.split("The gradient D")[1] == single_example_trace.split("The gradient D")[1]


def test_unit_trace_memory_is_linear_in_weight_count():
    project = replace(load("moons"), network=Network.random([2, 100, 100, 1]))
    step_sequence = StepSequence(project, "unit")
    step_count = len(step_sequence.example_keys) + len(step_sequence.final_keys)
    assert (
        step_sequence[len(step_sequence) - 1].title == "J before and after"
    )  # evaluates and trains before the measurement
    tracemalloc.start()
    chunk_count = sum(1 for _chunk in stream_worked_example(step_sequence))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert chunk_count > step_count
    assert peak_bytes < 100 * project.network.weights.nbytes


def test_out_of_range_example_is_rejected():
    result = run_cli("trace", "xnor", "--example", 5)
    assert result.exit_code == 2 and "--example" in result.stderr


def test_markdown_escapes_title():
    text = format_worked_example(StepSequence(replace(load("and"), title="<b>& 50%_$")), "markdown")
    assert text.startswith(r"# Backpropagation: \<b\>\& 50%\_\$") and text.count("$$") % 2 == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "mazur --grain layer --lambda 1",
        "four-classes --grain unit --output softmax --cost squared --optimizer adam --penalty l1 --lambda 1",
        "digits --grain example --optimizer lbfgs",
    ],
)
def test_latex_trace_compiles_without_overflow(arguments, tmp_path):
    path = tmp_path / "trace.tex"
    path.write_text(run_cli("trace", *arguments.split(), "--format", "latex").stdout, encoding="utf-8")
    assert "J before and after" in compile_latex(path)


def test_latex_trace_compiles_with_special_characters_and_mistake(tmp_path):
    project = replace(load("not"), title=" ".join(MARKUP_NAMES), mistakes=frozenset({"sign-flipped"}))
    path = tmp_path / "trace.tex"
    path.write_text(format_worked_example(StepSequence(project), "latex"), encoding="utf-8")
    text = compile_latex(path)
    assert all(name in text for name in MARKUP_NAMES) and "Switched on" in text
