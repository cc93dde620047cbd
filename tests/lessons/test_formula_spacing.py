import pytest

from nnviz.lessons.markup import typeset_formulas


@pytest.mark.parametrize("template", ["g({}10)", "a = {}10", r"a \approx {}10", "[1, {}10]"])
def test_unary_minus_has_no_operator_spacing(template):
    signed, unsigned, binary, operands = typeset_formulas(
        [template.format("-"), template.format(""), "a - b", "ab"]
    ).values()
    assert signed.width - unsigned.width < binary.width - operands.width - 5
