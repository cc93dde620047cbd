"""The built-in lessons in every notation."""

import re

import pytest

from nnviz.errors import InputError
from nnviz.lessons.markup import list_translations, typeset_formulas
from nnviz.lessons.schema import adapt_lesson, load_builtin_lessons, parse_lesson
from nnviz.notation.notations import CS231N, DLS, NOTATIONS, THETA
from tests.lessons.test_lessons import build_lesson_toml, find_spans
from tests.support.courses import find_foreign_symbols

LESSONS = {path.stem: lesson for path, lesson in load_builtin_lessons().items() if path.stem < "17"}
VARIANT_TOML = """
title = "T"
text = 'Set @regularization, then $@weight[1,2,0]$ and [[@cost]].'
start.preset = "xnor"
[[goals]]
text = "Count."
answer = 6
variants = [{ notations = ["dls", "cs231n"], answer = 4 }, { notations = ["cs231n"], hint = "Rows." }]
"""


@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
@pytest.mark.parametrize("name", LESSONS)
def test_lesson_has_no_foreign_symbol(name, notation):
    for localized_text in adapt_lesson(LESSONS[name], notation).collect_texts().values():
        assert find_spans(localized_text["en"], "control") == find_spans(localized_text["zh_CN"], "control")
        for text in list_translations(localized_text):
            assert not find_foreign_symbols(re.sub(r"\[\[.*?\]\]", "", text), notation)
            assert "$" not in "".join(find_spans(text, "text"))


def test_every_formula_is_typeset():
    lessons = (
        adapt_lesson(lesson, notation) for lesson in LESSONS.values() for notation in NOTATIONS.values()
    )
    formulas = typeset_formulas({source for lesson in lessons for source in lesson.collect_formulas()})
    assert not [source for source, formula in formulas.items() if formula is None]


def test_variants_apply_in_order_and_symbols_expand():
    lesson = parse_lesson(VARIANT_TOML)
    theta_lesson, dls_lesson, cs231n_lesson = (adapt_lesson(lesson, item) for item in (THETA, DLS, CS231N))
    assert dls_lesson.text == "Set λ, then ${b_{2}^{[1]}}$ and [[@cost]]."
    assert [
        (item.goals[0].answer, item.goals[0].hint) for item in (theta_lesson, dls_lesson, cs231n_lesson)
    ] == [
        (6, ""),
        (4, ""),
        (4, "Rows."),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('variants = [{ notations = ["keras"], answer = 2 }]', "variants: .*keras"),
        ('variants = [{ notations = ["dls"], check = { J = 1 } }]', "dls: goal 1: Give either"),
        ('hint = "@weight[1,2,3,4]"', "goal 1, hint: A symbol has invalid indices"),
        ('hint = "@weight[+]"', "goal 1, hint: A symbol has invalid indices"),
    ],
)
def test_invalid_variant_or_symbol_is_rejected(fields, message):
    with pytest.raises(InputError, match=message):
        parse_lesson(build_lesson_toml(goal=f"answer = 1\n{fields}"))
