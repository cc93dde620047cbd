import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnviz.io.arrays.literals import parse_number
from nnviz.notation.number_format import format_cost, format_number, format_number_markup, typeset_exponents


@pytest.mark.parametrize(
    ("value", "text", "markup"),
    [
        (4.5e-5, "4.5×10⁻⁵", "4.5×10^{−5}"),
        (-1e-100, "−1×10⁻¹⁰⁰", "−1×10^{−100}"),
        (1.2e10, "1.2×10¹⁰", "1.2×10^{10}"),
        (-0.25, "−0.25", "−0.25"),
        (12345, "12345", "12345"),
        (-0.0, "0", "0"),
    ],
)
def test_numbers_are_typeset(value, text, markup):
    assert (format_number(value), format_number_markup(value)) == (text, markup)


@given(st.floats(-1e300, 1e300))
def test_typeset_number_parses_to_its_value(value):
    assert parse_number(format_number(value, 17)) == value


def test_cost_is_typeset_only_outside_ordinary_range():
    assert [format_cost(J) for J in (0.66533, 3.097e-5)] == ["0.665330", "3.0970×10⁻⁵"]


def test_exponents_in_sentence_are_typeset_and_names_are_unchanged():
    assert typeset_exponents("run2e-3 is 2.1e-11, below 1e-9.") == "run2e-3 is 2.1×10⁻¹¹, below 1×10⁻⁹."
