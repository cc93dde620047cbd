import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from nnviz.errors import InputError
from nnviz.io.arrays.literals import format_matrix, parse_matrix, parse_number, parse_variables

THETA = [[-30, 20, 20], [10, -20, -20]]


@pytest.mark.parametrize(
    ("text", "number"), [("−30", -30), ("1e-3", 0.001), (" 0,5", 0.5), ("－３．５", -3.5)]
)
def test_parse_number_accepts_valid_formats(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "10²", "1_0", "1,2,3", "1 2", "0x10"])
def test_parse_number_rejects_invalid_text(text):
    with pytest.raises(InputError, match="not a number"):
        parse_number(text)


@pytest.mark.parametrize(
    "text",
    [
        "-30\t20\t20\r\n10\t-20\t-20\r\n",
        "\t-30\t20\t20\n\t10\t-20\t-20",
        "-30,0;20;20\n10;-20;-20,0",
        "-30,20,20\n10,-20,-20",
        '"-30","20","20"\n"10","-20","-20"',
        "-30 20 20; 10 -20 -20",
        ">> Theta1 = [−30 20 20; 10 −20 −20]; % AND, NOR",
        "[-30, 20, ...\n 20\n 10, -20, -20]",
        "[-30 10; 20 -20; 20 -20]'",
        "```python\nnp.array([[-30, 20, 20],\n [10, -20, -20],])\n```",
        "array([[-30.,  20.,  20.],\n       [ 10., -20., -20.]],\n      dtype=float32)",
        "[[-30.  20.  20.]\n [ 10. -20. -20.]]",
        "tensor([[-30., 20., 20.], [10., -20., -20.]], requires_grad=True)",
        ">> T\nT =\n\n   1.0e+02 *\n\n   -0.3 0.2 0.2\n    0.1 -0.2 -0.2\n\n>> ",
        "T =\n Columns 1 and 2:\n -30 20\n 10 -20\n\n Column 3:\n 20\n -20",
        "T =\n  列 1 至 2\n -30 20\n 10 -20\n\n  列 3\n 20\n -20",
    ],
)
def test_matrix_formats_parse_to_same_values(text):
    np.testing.assert_allclose(parse_matrix(text), THETA)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1 2; 3]", "Row 2 has 1"),
        ("1\t\t3\n4\t5\t6", "not a number"),
        ("#DIV/0!,2,3\n4,5,6", "not a number"),
        ("[1 - 2]", "not a number"),
        ("[[[1]]]", "not a number"),
        ("1,5\n2,5", "one number or two"),
        (str(np.zeros((99, 99))), "left out"),
        ("a = 1\nb = 2", "several"),
        (" ", "no numbers"),
    ],
)
def test_invalid_or_ambiguous_matrix_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        parse_matrix(text)


def test_parse_variables_returns_named_matrices():
    variables = parse_variables("J = 0,5\nD1 =\n\n 1 2\n 3 4\n\nD2 = [5; 6]; m = 4")
    assert {name: value.tolist() for name, value in variables.items()} == {
        "J": [[0.5]],
        "D1": [[1, 2], [3, 4]],
        "D2": [[5], [6]],
        "m": [[4]],
    }
    assert list(parse_variables("[1 2]")) == [""]


@given(
    arrays(
        float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(allow_nan=False, allow_infinity=False)
    )
)
def test_matrix_text_round_trips(matrix):
    for style in ("cells", "octave", "python"):
        np.testing.assert_array_equal(parse_matrix(format_matrix(matrix, style)), matrix)


@pytest.mark.parametrize("shape", [(12,), (15,), (40,), (3, 30)])
@pytest.mark.parametrize("formatter", [str, repr])
def test_numpy_output_is_parsed(shape, formatter):
    matrix = np.random.default_rng(0).normal(size=shape)
    with np.printoptions(threshold=sys.maxsize):
        np.testing.assert_allclose(parse_matrix(formatter(matrix)), np.atleast_2d(matrix), atol=1e-8)


TOKENS = [*"[]();,=*'\"\t\n .-e%#", "1", "0,5", "1e308", "x", "...", "array(", "Columns 1 through 2", ">>"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS), max_size=14).map("".join) | st.text(max_size=10))
def test_arbitrary_text_parses_or_raises_input_error(text):
    with suppress(InputError):
        for matrix in parse_variables(text).values():
            assert matrix.ndim == 2 and matrix.size and np.isfinite(matrix).all()
