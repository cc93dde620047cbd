import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnviz.errors import InputError
from nnviz.exercises.answer_files import match_entries, split_entries
from nnviz.exercises.answer_values import parse_answer
from nnviz.exercises.attribution import StudentIndex
from nnviz.exercises.marking import mark_answers
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import generate_variant
from nnviz.exercises.roster import read_roster
from nnviz.exercises.students import create_students
from nnviz.exercises.submissions import Submission

VARIANT, SHAPES = (generate_variant(ExerciseOptions(type_id), "s1") for type_id in ("backprop", "shapes"))
QUESTIONS = {question.name: question for question in (*VARIANT.questions, *SHAPES.questions)}
MATRIX = [[0.1, -0.2, 0.3], [0.4, 0.5, 0.6]]


def read_value(text, name, variant=VARIANT):
    return parse_answer(QUESTIONS[name], match_entries(variant, split_entries(text)).texts[name])[0]


@pytest.mark.parametrize(
    "text",
    [
        "a2 = [0.625 -0.4]",
        "A2=[0.625,-0.4];",
        "a2 = [0,625 -0,4]",
        "a2 = [0,625; −0,4]",
        "a2 = [0,625, -0,4]",
        "a2 = 0,625 -0,4",
        "a2 = 0,625;-0,4",
        "a2 = 0.625, –0.4",
        "a_2: (0.625, -0.4)",
        "a⁽²⁾ ≈ [1; 0.625; -0.4]",
        "a^(2) = [1 0.625 -0.4]ᵀ",
        "a2 =\n\n  0.625\n -0.4\n\nThanks for reading",
        "a2 =\r\n0,625\r\n-0,4\r\n",
        "a2 = np.array([[0.625],\n [-0.4]])",
        "2. a2 = g(z2) = [5/8 -2/5]  # by hand",
        "(b) a2 = [.625 -4e-1] (rounded)",
        "z2 = [1 2]; a2 = [0.625 -0.4], z3 = 1",
        "\ufeffａ２　＝　［０．６２５，－０．４］",
        "a2\t0.625\t-0.4",
        "a2 = [? ?]\na2 = g(z2)\na2 = [0.625 -0.4]\na2 = [0.6250 -0.4000]",
        "a2 = [0.625 -0.4]\n3. Now the output layer",
        "a2 = 0.625 -0.4\n3. Now the output layer",
        "a2 = 0.625 -0.4\n\n3.\nz3 = 1",
        "a2 = 0.625 -0.4\n-----",
        "a2 = 0.625 -0.4\n2027-01-07",
        "a2 = [1,0,625,-0,400]",
        "a2 = [0.625; - 0.4]",
        "a2 = 0.625..., -0.4.",
        "a2 = g(z2)\n   = [0.625 -0.4]",
        "a2 = [0.625 -0.4] (y = 1, m = 1)",
        "a2 = [0.625 -0.4] // y = 1",
        "a2 = [0.625 -0.4], since y = 1",
        "a2 = [0.625 -0.4] without the bias",
        "a2 = [0.625 -0.4]   z3 = 1",
        "a2 = [? ?] [0.625 -0.4]",
        "a2 = [? ?]\n0.625 -0.4",
        "a2 = tensor([0.625, -0.4], grad_fn=<SigmoidBackward0>)",
        "**a2** = `[0.625 -0.4]`",
        '"a2": [0.625, -0.4],',
        "a2(2) = -0,4\na2(1) = g(0.5) = 0,625",
        "a2_1 = 0.6\na2 = [0.625 -0.4]",
    ],
)
def test_vector_spellings(text):
    assert read_value(text, "a2").tolist() == [0.625, -0.4]


@pytest.mark.parametrize(
    "text",
    [
        "D1 = [0.1 -0.2 0.3; 0.4 0.5 0.6]",
        "d1 = [[0.1, -0.2, 0.3],\n      [0.4, 0.5, 0.6]]",
        "Theta1_grad = [0,1 -0,2 0,3\n0,4 0,5 0,6]",
        "D1 =\n[0.1 -0.2 0.3]\n[0.4 0.5 0.6]",
        "D(1) =\n0.1 0.4\n-0.2 0.5\n0.3 0.6",
        "D1 = 0.1 -0.2 0.3 0.4 0.5 0.6",
        "D1 = [[0,1; -0,2; 0,3]; [0,4; 0,5; 0,6]]",
        "D1 = [0.1 -0.2 0.3 | 0.4 0.5 0.6]",
        "D1 = [0,1; -0,2; 0,3; 0,4; 0,5; 0,6]",
    ],
)
def test_matrix_spellings(text):
    assert read_value(text, "D1").tolist() == MATRIX


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("z3 = [1,312]", "z3", [1.312]),
        ("z2 = [1,2]", "z2", [1, 2]),
        ("J(Θ) = 0,5", "J", 0.5),
        ("cost = 0.5", "J", 0.5),
        ("h = 0.5", "a3", [0.5]),
        ("δ2 = [9 0.1 0.2]", "delta2", [0.1, 0.2]),
        ("delta2 = [0.1 0.2]\nDelta2 = [1 2 3]", "delta2", [0.1, 0.2]),
        ("δ2 = [0.1 0.2]\nΔ2 = [1 2 3]", "delta2", [0.1, 0.2]),
        ("J = -1 ln(0.5) = 0.693", "J", 0.693),
        ("z3 = Theta2.dot(a2) = np.dot(a2, Theta2) = 0.2--0.3 = 0.5", "z3", [0.5]),
        ("z3 = ? - 0.5", "z3", [-0.5]),
        ("(Θ(2))new = [1 2 3]", "Theta2_new", [[1, 2, 3]]),
        ("new Theta2 = Theta2 - 0.5 D2 = [1 2 3]", "Theta2_new", [[1, 2, 3]]),
        ("Theta2 (new) = [1 2 3]", "Theta2_new", [[1, 2, 3]]),
        ("Θ2 new = [1 2 3]", "Theta2_new", [[1, 2, 3]]),
    ],
)
def test_names_and_ambiguous_commas(text, name, expected):
    assert read_value(text, name).tolist() == expected


@pytest.mark.parametrize("text", ["25x401", "25 × 401", "(25, 401)", "25,401", "[25 401]", "25 by 401"])
def test_shape_spellings(text):
    assert read_value(f"Theta1_shape = {text}", "Theta1_shape", SHAPES).tolist() == [25, 401]


@pytest.mark.parametrize("text", ["10285", "10,285", "10 285", "10.285"])
def test_count_with_thousands_separator(text):
    assert read_value(f"total = {text}", "total", SHAPES) == 10285


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[0.5 0.6 0.7]", "Expected 2 numbers, but found 3"),
        ("[0.5 0.6] or [0.7 0.8]", "not a number"),
        ("[nan 1]", "not a number"),
        ("[1e999 1]", "not a number"),
    ],
)
def test_unreadable_value_has_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_answer(QUESTIONS["a2"], text)


@given(
    st.lists(st.sampled_from([*"[]();,.=-/ \n\t?01'e", *QUESTIONS, "1e308", "9" * 400]), max_size=30).map(
        "".join
    )
)
def test_any_text_is_marked(text):
    answers = match_entries(VARIANT, split_entries(f"z2 = [1e308 -1e308]\na2 = [1e308 1e308]\na3 = {text}"))
    marks = mark_answers(VARIANT, answers.texts)
    assert len(marks) == 11 and all(mark.value is None or np.isfinite(mark.value).all() for mark in marks)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name\n007,Zoë Müller\n7,NA\n", "utf-8"),
        ("id,name\r\n007,Zoë Müller\r\n7,NA", "utf-8-sig"),
        ("Name\tStudent ID\r\nZoë Müller\t007\r\nNA\t7\r\n", "utf-16"),
        ("sep=;\nCourse 101, autumn\n\nID;Name;\n 007 ;Zoë Müller;\n;;\n7;NA;\nTotal;2\n", "utf-8"),
        ('First name,Last name,ID number,Email address\nZoë,Müller,="007",z@x.org\n,NA,\'7,n@x.org', "utf-8"),
        ("学号，姓名\n007，Zoë Müller\n7，NA\n007，Zoë Müller", "utf-8"),
        ("```csv\nid,name\n007,Zoë Müller\n7,NA\n```", "utf-8"),
        ("007,Zoë Müller\n7,NA\n", "utf-8"),
    ],
)
def test_roster_spellings(tmp_path, text, encoding):
    (path := tmp_path / "class.csv").write_bytes(text.encode(encoding))
    assert read_roster(path) == [("007", "Zoë Müller", "007"), ("7", "NA", "7")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name\n1,Ada\n1,Alan", "Rows 2 and 3"),
        ('id,name\n1,"Ada\n2,Alan', "quotation mark"),
        ("id\n2.02612E+11", "rounded the identifier in row 2"),
        ("Matr,Wer\n1,Ada", "No column is named “id”"),
        ("id,name\n", "lists no students"),
        ("", "No column"),
        ("id\n" + "x" * 201, "longer than 200"),
        ("id\n" + "\n".join(map(str, range(20_100))), "more than 20,000"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_roster_has_reason(tmp_path, text, message):
    (path := tmp_path / "class.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_roster(path)


def test_roster_notes_skipped_rows_and_takes_column_name(tmp_path):
    (path := tmp_path / "class.csv").write_text("Matr,name\n1,Ada\n,Points Possible\n1,Ada\nsum,Li Sum\n")
    notes = []
    assert [student.id for student in read_roster(path, "matr", on_note=notes.append)] == ["1", "sum"]
    assert "3, 4." in notes[0]


def test_file_stems_are_safe_and_distinct_in_any_letter_case():
    ids = [
        "ab",
        "AB",
        "../x",
        "a/b",
        "a\\b",
        "a:b",
        "CON",
        "nul.txt",
        "x.",
        ".x",
        "..",
        "é" * 150,
        "张三",
        "a@b.c",
    ]
    stems = [student.file_stem for student in create_students([(student_id, "") for student_id in ids])]
    assert len({stem.casefold() for stem in stems}) == len(ids) and stems[-2:] == ids[-2:]
    for stem in stems[:-2]:
        assert stem not in ids and not set(stem) & set('/\\:*?"<>|.') and len(stem.encode()) < 100


@pytest.mark.parametrize(
    ("source", "text", "expected_ids"),
    [
        ("class/S001.TXT", "", ["s001"]),
        ("s001 (2).txt.txt", "", ["s001"]),
        ("s001.txt", "id = s002", ["s001"]),
        ("answers.txt", "# Homework\nID: s002", ["s002"]),
        ("lovelaceada_4711_90210_s001-1.txt", "", ["s001"]),
        ("Ada Lovelace_4711_assignsubmission_file/answers.txt", "", ["s001"]),
        ("lovelaceada_4711_90210_answers.txt", "", ["s001"]),
        ("week1/s002/hw1.txt", "", ["s002"]),
        ("hw_1_a.b@x.org_attempt.txt", "", ["a.b@x.org"]),
        ("1.txt", "", ["1"]),
        ("hw_1.txt", "", []),
        ("s0011.txt", "", []),
        ("01.txt", "", []),
        ("s001_s002.txt", "", ["s001", "s002"]),
    ],
)
def test_submission_attribution(source, text, expected_ids):
    students = create_students([("s001", "Ada Lovelace"), ("s002", ""), ("1", ""), ("a.b@x.org", "")])
    candidates = StudentIndex(students).find_candidates(Submission(source, text))
    assert sorted(student.id for student in candidates) == expected_ids


def test_workbook_roster_keeps_text_and_integers(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Course 101"], [], ["学号", "姓名"], ["007", "张三"], [202612345678, "Lovelace, Ada"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "class.xlsx")
    students = read_roster(tmp_path / "class.xlsx")
    assert [student[:2] for student in students] == [("007", "张三"), ("202612345678", "Lovelace, Ada")]


def test_follow_through_result_that_rounds_to_one_earns_credit():
    a3 = 0.368 if VARIANT.givens["y"] == [1] else 0.632
    marks = {mark.question.name: mark.status for mark in mark_answers(VARIANT, {"a3": str(a3), "J": "1.000"})}
    assert (marks["a3"], marks["J"]) == ("wrong", "follow-through")
