import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnviz import InputError
from nnviz.datasets.dataset import Dataset, enumerate_bit_rows
from nnviz.logic.parser import ExpressionError, build_gate_project, parse_expression, synthesize_network
from nnviz.presets import load_preset


def format_output_column(text):
    return "".join(f"{y:.0f}" for y in parse_expression(text).targets[:, -1])


def build_and_verify_network(X, Y):
    network = synthesize_network(Dataset.from_arrays(X, Y))
    np.testing.assert_allclose(network.predict(X), Y, atol=1e-3)
    return network


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "0001",
            [
                "a AND b",
                "a and b",
                "a&b",
                "a && b",
                "a∧b",
                "a与b",
                "（a）＆【b】",
                "下雨与带伞",
                "android & order",
            ],
        ),
        ("0111", ["a Or b", "a|b", "a||b", "a∨b", "a或b", "a + b", "a | b & TRUE | 0"]),
        ("0110", ["a xor b", "a^b", "a⊕b", "a异或b", "x₁ ^ x2 & (x1 | 1)"]),
        ("1001", ["a XNOR b", "a同或b", "s = a ^ b，not s"]),
        ("1110", ["a nand b", "非(a与b)"]),
        ("1000", ["a NOR b", "!a & ~b", "¬a∧¬b", "非a与非b", "not(a)and not b"]),
        ("00011111", ["a | b & c"]),
        ("01101111", ["a | b ^ c"]),
        ("00011110", ["a ^ b & c"]),
    ],
)
def test_operator_aliases_and_precedence_are_parsed(expected, texts):
    assert [format_output_column(text) for text in texts] == [expected] * len(texts)


def test_variables_are_named_and_sorted_naturally():
    data = parse_expression("sum = x10 ^ x2 ^ B, x10 & a")
    assert data.preprocessor.input_names == ("a", "B", "x2", "x10")
    assert [output.name for output in data.outputs] == ["sum", "y₂"]
    assert data.values[:3].tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert parse_expression("x & y").outputs[0].name == "f"


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("", 0, "empty"),
        ("a AND", 5, "a AND▶"),
        ("a AND OR b", 6, "input is missing"),
        ("a b", 2, "operator is missing"),
        ("(a | b", 6, "still open"),
        ("a | b)", 5, "closes nothing"),
        ("a @ b", 2, "a ▶@ b"),
        ("a & 2", 4, "not understood"),
        ("a & b = c", 6, "only names"),
        ("a = a & b", 0, "already in use"),
        ("1 | 0", 0, "no input"),
        ("a&b&c&d&e&f&g&h&i", 16, "up to 8"),
        ("__import__('os')", 10, "operator is missing"),
        pytest.param("x" + "9" * 5000, 0, "longer than 40", id="long name"),
        pytest.param("a|" * 10**6, 40_000, "Shorten", id="long text"),
        pytest.param("a," * 40 + "a", 0, "outputs", id="many outputs"),
    ],
)
def test_syntax_error_reports_position(text, position, message):
    with pytest.raises(ExpressionError) as exception_info:
        parse_expression(text)
    assert exception_info.value.position == position
    assert message in str(exception_info.value)


def test_deeply_nested_expression_is_parsed():
    assert format_output_column("!(" * 2001 + "a" + ")" * 2001) == "10"


TOKENS = [*"ab与或非异同()[],=&|!^01 \n₁²（＝\0\ud800", "and", "NOT ", "xor", "x1"]


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_arbitrary_text_parses_or_raises_expression_error(text):
    try:
        assert parse_expression(text).has_boolean_inputs
    except ExpressionError as error:
        assert 0 <= error.position <= len(text)
        str(error).encode()


GATES = {
    "and": np.minimum,
    "or": np.maximum,
    "xor": lambda a, b: abs(a - b),
    "nor": lambda a, b: (1 - a) * (1 - b),
}
FORMULAS = st.recursive(
    st.sampled_from(list(zip("abc", enumerate_bit_rows(3).T))),
    lambda inner: (
        inner.map(lambda f: (f"not {f[0]}", 1 - f[1]))
        | st.tuples(inner, st.sampled_from(list(GATES)), inner).map(
            lambda t: (f"({t[0][0]} {t[1]} {t[2][0]})", GATES[t[1]](t[0][1], t[2][1]))
        )
    ),
)


@given(FORMULAS)
def test_random_formulas_match_truth_tables(formula):
    assert (parse_expression(f"a & b & c, {formula[0]}").targets[:, 1] == formula[1]).all()


@pytest.mark.parametrize(("n", "separable_count"), [(1, 4), (2, 14), (3, 104)])
def test_network_implements_every_function_up_to_three_inputs(n, separable_count):
    networks = [build_and_verify_network(enumerate_bit_rows(n), y[:, None]) for y in enumerate_bit_rows(2**n)]
    assert sum(network.sizes == (n, 1) for network in networks) == separable_count
    assert all(network.L <= 3 and not (network.weights % 10).any() for network in networks)
    assert max(network.sizes[1] for network in networks) <= 2 ** (n - 1)


@pytest.mark.parametrize("n", range(4, 9))
def test_network_implements_sampled_larger_functions(n):
    rng, X = np.random.default_rng(n), enumerate_bit_rows(n)
    for density in (0.05, 0.5, 0.9):
        build_and_verify_network(X, 1.0 * (rng.random((2**n, 2)) < density))
        z = X @ rng.normal(size=n)
        assert build_and_verify_network(X, 1.0 * (z > np.quantile(z, density))[:, None]).L == 2
    assert build_and_verify_network(X, X.sum(axis=1, keepdims=True) % 2).sizes[1] == 2 ** (n - 1)


@pytest.mark.parametrize("name", ["and", "or", "nand", "nor", "xnor"])
def test_gate_weights_match_presets(name):
    assert build_gate_project(f"a {name} b").network == load_preset(name).network


def test_terms_are_minimal_and_shared():
    assert build_gate_project("a&b&c | a&b&!c | c&d, a&b | e&f").network.sizes == (6, 3, 2)
    assert build_gate_project("a ^ b, 1, 0").network.predict([1, 0]).round().tolist() == [[1, 1, 0]]


def test_partial_table_is_accepted_and_invalid_table_is_rejected():
    X = enumerate_bit_rows(3)[[0, 1, 2, 3, 7]]
    build_and_verify_network(X, np.array([[0.0], [1], [1], [0], [0]]))
    with pytest.raises(InputError, match="same inputs"):
        synthesize_network(Dataset.from_arrays(X[[0, 0]], np.array([[0.0], [1]])))
    with pytest.raises(InputError, match="truth table"):
        synthesize_network(load_preset("moons").data)
