import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnviz.errors import InputError
from nnviz.i18n import LANGUAGES
from nnviz.lessons.goals import (
    QUANTITIES,
    GoalContext,
    Range,
    evaluate_conditions,
    get_quantity_value,
    is_correct_answer,
)
from nnviz.lessons.markup import localize_text, parse_paragraphs, typeset_formulas
from nnviz.lessons.schema import load_builtin_lessons, parse_lesson, prepare_lesson, read_lesson
from nnviz.lessons.setup import StartConfig
from nnviz.nn.parameters import Unit
from nnviz.presets import load_preset
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.step import Trace

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/lessons.md").read_text(encoding="utf-8")
EXAMPLE_TOML = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1]
parametrize_lessons = pytest.mark.parametrize(
    "lesson", load_builtin_lessons().values(), ids=[path.stem for path in load_builtin_lessons()]
)


def create_goal_context(project, **fields):
    row = project.data.default_example_index
    return GoalContext(project, evaluate_project(project), Trace.from_row(project, row), row, **fields)


def load_lesson_text(text):
    lesson = parse_lesson(text)
    return lesson, prepare_lesson(lesson, Path("mine.toml"), set()).project


def build_lesson_toml(start='preset = "xnor"', goal="answer = 1", top_level_keys=""):
    return f'title = "T"\n{top_level_keys}\n[start]\n{start}\n[[goals]]\ntext = "Do."\n{goal}'


def find_spans(text, kind):
    return {span.text for paragraph in parse_paragraphs(text) for span in paragraph if span.kind == kind}


@parametrize_lessons
def test_every_text_is_in_both_languages(lesson):
    assert 2 <= len(lesson.goals) <= 4
    for localized_text in (lesson.title, *lesson.collect_texts().values()):
        assert list(localized_text) == list(LANGUAGES) and all(localized_text.values())
        assert not re.search("[\u4e00-\u9fff]", localized_text["en"])
        assert find_spans(localized_text["en"], "control") == find_spans(localized_text["zh_CN"], "control")
        assert "$" not in "".join(
            find_spans(localized_text["en"], "text") | find_spans(localized_text["zh_CN"], "text")
        )


def test_referenced_controls_exist():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "nnviz").rglob("*.py"))
    names = set(re.findall(r'_\("&?([^"]+)"\)', code))
    for lesson in load_builtin_lessons().values():
        for localized_text in lesson.collect_texts().values():
            assert find_spans(localized_text["en"], "control") <= names


def test_overfitting_goals_are_robust_to_weight_perturbation():
    def train_project(project):
        trainer = project.create_trainer()
        for _ in range(project.settings.iterations):
            trainer.step()
        return project.with_weights(trainer.objective.weights)

    path, lesson = list(load_builtin_lessons().items())[6]
    start = prepare_lesson(lesson, path, set()).project
    assert (start.data.m, len(start.data.test_rows)) == (50, 150)
    for error in (1e-12, -1e-9, 1e-6):
        project = start.with_weights(start.network.weights + error)
        for lam, goal in zip((0, 1, 100), lesson.goals[1:]):
            project = project.with_settings(lam=lam)
            assert not evaluate_conditions(goal.check, create_goal_context(project, iteration=1000))
            project = train_project(project)
            assert evaluate_conditions(goal.check, create_goal_context(project, iteration=1000))


def test_manual_example_goals_are_satisfiable():
    lesson, project = load_lesson_text(EXAMPLE_TOML)
    question, task = lesson.goals
    solved_context = create_goal_context(project.with_weights(-project.network.weights))
    assert is_correct_answer(
        get_quantity_value("z_2_1", solved_context), question.answer, question.tolerance, solved_context
    )
    assert not evaluate_conditions(task.check, create_goal_context(project)) and evaluate_conditions(
        task.check, solved_context
    )
    assert all(typeset_formulas(lesson.collect_formulas()).values())


def test_manual_lists_every_quantity_and_start_key():
    for name in ("_".join([name, *quantity.index_names]) for name, quantity in QUANTITIES.items()):
        assert f"`{name}`" in MANUAL
    assert all(f"`{name}`" in MANUAL for name in StartConfig.__struct_fields__)


def test_quantities_match_xnor_network():
    context = create_goal_context(load_preset("xnor"), selection=Unit(2, 1))
    assert evaluate_conditions(
        {"sizes": [2, 2, 1], "s_3": 1.0, "Theta_1_2_0": 10.0, "z_2_1": 10.0, "a_1_2": 1.0, "row": 4.0}
        | {"gate_2_2": "NOR", "target": "XNOR", "selected": [2, 1], "mistakes": [], "correct": True}
        | {"score": 1.0, "J": Range(4e-5, 5e-5), "delta_3_1": Range(-5e-5, -4e-5), "activation": "sigmoid"},
        context,
    )
    for undefined_name in (
        "test_J",
        "s_4",
        "s_0",
        "z_1_1",
        "delta_1_1",
        "a_2_3",
        "D_3_1_0",
        "step_layer",
        "epsilon",
    ):
        assert not evaluate_conditions({undefined_name: Range(min=-1e300)}, context)
    assert not evaluate_conditions({"gradient_ok": False}, context)


@pytest.mark.parametrize("name", ["not", "mazur", "wave", "four-classes", "half-adder"])
def test_quantities_have_declared_types_and_expected_values(name):
    project = load_preset(name)
    probe = Trace.from_row(project, 0, project.data.values[0])
    value_types = {float: (int, float), list: tuple, set: frozenset, str: str, bool: bool}
    for context, has_target in (
        (create_goal_context(project), True),
        (GoalContext(project, None, probe), False),
    ):
        for stem, quantity in QUANTITIES.items():
            for index in "0129":
                name = stem + f"_{index}" * len(quantity.index_names)
                value = get_quantity_value(name, context)
                if quantity.index_names and index in "09":  # no network has a layer 0 or 9
                    assert value is None, name
                else:
                    assert value is None or isinstance(value, value_types[quantity.value_type]), name
        network, X = project.network, project.data.get_inputs()
        output_layer, theta = network.L, network.theta[1]
        assert (get_quantity_value("sizes", context), get_quantity_value("s_2", context)) == (
            network.sizes,
            len(theta),
        )
        assert get_quantity_value("Theta_1_1_1", context) == theta[0, 1]
        x = X[context.row if has_target else 0]
        assert get_quantity_value("a_1_1", context) == pytest.approx(x[0])
        assert get_quantity_value("z_2_1", context) == pytest.approx(theta[0, 0] + theta[0, 1:] @ x)
        assert get_quantity_value(f"a_{output_layer}_1", context) == pytest.approx(network.predict([x])[0, 0])
        for name in ("J", "D_1_1_1", f"delta_{output_layer}_1", "row", "held_out"):
            assert (get_quantity_value(name, context) is not None) == has_target, name


def test_integer_answers_are_exact_and_others_use_tolerance():
    context = create_goal_context(load_preset("xnor"))
    assert not is_correct_answer(5000, 5050.0, None, context) and is_correct_answer(
        5000, 5050.0, 0.01, context
    )
    assert is_correct_answer(0.69, 0.6931, None, context) and not is_correct_answer(
        0.65, 0.6931, None, context
    )
    assert is_correct_answer(-4.5e-5, "delta_3_1", None, context) and not is_correct_answer(
        4.5e-5, "delta_3_1", None, context
    )
    assert not is_correct_answer(0, "delta_9_1", None, context)


def test_markup_is_parsed_and_invalid_formulas_are_not_typeset():
    assert [
        [tuple(span) for span in paragraph]
        for paragraph in parse_paragraphs("$5 or\n$6, and \\$x\n\n好\n瓜 [[Train]]$a$")
    ] == [
        [("text", "$5 or $6, and "), ("text", "$"), ("text", "x")],
        [("text", "好瓜 "), ("control", "Train"), ("formula", "a")],
    ]
    assert localize_text({"zh_CN": "好"}) == "好"
    assert not any(typeset_formulas(["\\frac{1", "x" * 500, "\\text{好}", "\\hspace{9999em}x"]).values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "top of the file: .*`title`"),
        ('title = "$\\Theta$"', "line 1.*single quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (build_lesson_toml(top_level_keys='text.fr = "Bonjour"'), "text: .*“fr”.*zh_CN"),
        (build_lesson_toml(top_level_keys=f'text = "{"x" * 4000}"'), "text: .*3,000"),
        (build_lesson_toml(top_level_keys='panes = ["mop"]'), "panes: .*“mop”.*map"),
        (build_lesson_toml(goal=""), "goal 1: .*either a check or an answer"),
        (build_lesson_toml(goal="answer = 1\nhnit = 'x'"), "goal 1: .*hnit.*docs/lessons.md"),
        (build_lesson_toml(goal="answer = nan"), "goal 1: An answer is a number"),
        (build_lesson_toml(goal='answer = "sizes"'), "goal 1: An answer is a number"),
        (build_lesson_toml(goal="check = { scor = 1 }"), "goal 1: .*“scor”.*score"),
        (build_lesson_toml(goal="check = { delta_2 = 1 }"), "goal 1: .*delta_l_j"),
        (build_lesson_toml(goal='check = { J = "low" }'), "goal 1: “J”.*min"),
        (build_lesson_toml(goal="check = { J = { min = 2, max = 1 } }"), "goal 1: “J”"),
        (build_lesson_toml(goal="check = { J = { below = 1 } }"), "goal 1, check: .*below"),
        (build_lesson_toml(goal='check = { step = "last" }'), "goal 1: .*“last”.*drop"),
        (build_lesson_toml(""), "start: Name either"),
        (build_lesson_toml('preset = "xnr"'), "start: .*“xnr”.*xnor"),
        (build_lesson_toml('project = "\\u0000.nnviz"'), "start: .*beside the lesson"),
        (build_lesson_toml('project = "../other.nnviz"'), "start: .*beside the lesson"),
        (build_lesson_toml('preset = "xnor"\nsettings = { lambda = 1 }'), "start: .*“lambda”.*lam"),
        (build_lesson_toml('preset = "xnor"\nsettings = { lam = "big" }'), "start: .*settings.lam"),
        (build_lesson_toml('preset = "xnor"\nhidden = [100000, 100000]'), "start: .*fewer units"),
        (build_lesson_toml('preset = "xnor"\nweights = [[[1, 2]]]'), "start: .*Theta"),
        (build_lesson_toml('preset = "xnor"\npoints = {}'), "start: .*generated points"),
        (build_lesson_toml('preset = "circle"\ntarget = "OR"'), "start: .*truth table"),
    ],
    ids=lambda text: text[-30:],
)
def test_invalid_lesson_error_states_location_and_remedy(text, message):
    with pytest.raises(InputError, match=message):
        load_lesson_text(text)


def test_read_lesson_validates_path_encoding_and_size(tmp_path):
    path = tmp_path / "mine.toml"
    with pytest.raises(InputError, match=r"mine\.toml: There is no such"):
        read_lesson(path)
    for content, message in ((EXAMPLE_TOML.encode("gbk"), "UTF-8"), (b"#" * 200_000, "100 kB")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_lesson(path)
    path.write_bytes(EXAMPLE_TOML.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_lesson(path) == parse_lesson(EXAMPLE_TOML)


TOML_VALUES = st.sampled_from(
    [
        *(
            "0",
            "1",
            "-1",
            "3",
            "0.5",
            "1e308",
            "1e-320",
            "nan",
            "inf",
            "9" * 30,
            "9" * 400,
            "true",
            "2020-01-01",
        ),
        *('""', '"AND"', '"zero"', '"softmax"', '"linear"', '"relu"', '"J"', '"\\u0000.nnviz"'),
        *(
            "[]",
            "[0]",
            "[2, 1]",
            '["x"]',
            "[[]]",
            "[[[]]]",
            "[[[1, 2, 3]]]",
            "[[[1], [1, 2]]]",
            "[[[nan, 0, 0]]]",
        ),
        *("{}", "{ min = 0 }", "{ max = nan }", "{ en = 1 }"),
    ]
)
START_KEYS = [
    *StartConfig.__struct_fields__,
    *(f"points.{name}" for name in ("size", "noise", "seed", "test")),
    *(f"settings.{name}" for name in ("lam", "alpha", "init", "seed", "epsilon", "batch_size", "iterations")),
]
GOAL_KEYS = ["answer", *(f"check.{name}{'_2' * len(q.index_names)}" for name, q in QUANTITIES.items())]


def assert_loads_or_raises_input_error(text):
    try:
        lesson, project = load_lesson_text(text)
    except InputError as error:
        assert str(error)
        return
    context = create_goal_context(project)
    assert all(isinstance(formula, str) for formula in lesson.collect_formulas())
    for goal in lesson.goals:
        is_met = (
            evaluate_conditions(goal.check, context)
            if goal.check
            else is_correct_answer(1, goal.answer, goal.tolerance, context)
        )
        assert isinstance(is_met, bool)


@pytest.mark.parametrize("name", ["xnor", "blobs"])
@settings(max_examples=250)
@given(st.sampled_from(START_KEYS[1:]), TOML_VALUES, st.sampled_from(GOAL_KEYS), TOML_VALUES)
def test_extreme_values_load_or_raise_input_error(name, start_key, start_value, goal_key, goal_value):
    assert_loads_or_raises_input_error(build_lesson_toml(f'preset = "{name}"\n{start_key} = {start_value}'))
    assert_loads_or_raises_input_error(build_lesson_toml(f'preset = "{name}"', f"{goal_key} = {goal_value}"))


@settings(max_examples=200)
@given(st.integers(0, len(EXAMPLE_TOML)), st.integers(0, 12), st.text("[]{}=\"'$\\\n#.,-1e好 ", max_size=4))
def test_corrupt_toml_loads_or_raises_input_error(offset, deleted_count, inserted_text):
    assert_loads_or_raises_input_error(
        EXAMPLE_TOML[:offset] + inserted_text + EXAMPLE_TOML[offset + deleted_count :]
    )
