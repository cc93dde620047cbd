import csv
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from nnviz.cli import main
from nnviz.exercises.creation import create_exercises
from nnviz.exercises.grading import GradingOptions, grade_class
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.students import create_students
from nnviz.i18n import set_language
from tests.support.simulated_students import Student, format_submission, format_value

ROSTER = [("007", "<b>Ada</b>"), ("s2", "=1+1"), ("s3", "张三"), ("s4", ""), ("s5", ""), ("a/b", "")]


def run_command(*arguments, exit_code=0, **options):
    result = CliRunner().invoke(main, ["exercise", *map(str, arguments)], catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result


def run_grading(*arguments):
    return {row["id"]: row for row in json.loads(run_command("grade", "hw", *arguments, "--json").stdout)}


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def read_solution(stem, errors=None):
    return Student(4, errors).compute_answers(json.loads(Path(f"hw/keys/{stem}.json").read_text()))


def write_files(files):
    for name, content in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(autouse=True)
def exercise_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_exercises(create_students(ROSTER), ExerciseOptions(seed=1), Path("hw"))
    yield
    set_language("en")


def test_create_keeps_variants_when_roster_changes_and_asks_before_overwriting(qapp):
    Path("class.csv").write_text("id\nnew\ns3\n")
    files, arguments = read_tree("hw"), ("create", "--roster", "class.csv", "--seed", 1, "-o", "hw")
    assert "--overwrite" in run_command(*arguments, exit_code=2).stderr and read_tree("hw") == files
    Path("hw/keys/notes.txt").write_text("mine")
    run_command(*arguments, "--overwrite")
    assert {path.stem for path in Path("hw/keys").iterdir()} == {"new", "s3", "notes"}
    key = json.loads(Path("hw/keys/s3.json").read_text())
    assert key == json.loads(files[Path("hw/keys/s3.json")]) and {"theta", "x", "y", "alpha", "lambda"} < set(
        key
    )
    assert " ".join(key["answers"]) == "z2 a2 z3 a3 J delta3 delta2 D1 D2 Theta1_new Theta2_new"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--type", "gate", "--alpha", "1"], "does not use --alpha"),
        (["--sizes", "2"], "--sizes takes"),
        (["--sizes", "2,50,1"], "too large for hand calculation"),
        (["--alpha", "nan"], "above 0"),
    ],
)
def test_create_rejects_invalid_options_and_leaves_nothing(arguments, message):
    Path("class.csv").write_text("id\ns1\n")
    assert (
        message in run_command("create", "--roster", "class.csv", "-o", "new", *arguments, exit_code=2).stderr
    )
    assert not Path("new").exists()


def test_cancellation_leaves_files_unchanged():
    def cancel_halfway(fraction):
        if fraction >= 0.5:
            raise KeyboardInterrupt

    write_files({"s2.txt": "J = 1"})
    files = read_tree(".")
    with pytest.raises(KeyboardInterrupt):
        create_exercises(
            create_students(ROSTER), ExerciseOptions(seed=2), Path("hw"), None, True, cancel_halfway
        )
    with pytest.raises(KeyboardInterrupt):
        grade_class(GradingOptions(Path("hw"), Path("in"), Path("grades.csv")), on_progress=cancel_halfway)
    assert read_tree(".") == files and not Path("grades-feedback").exists()


@pytest.mark.parametrize("language", ["en", "zh_CN"])
def test_template_has_no_answers_and_is_graded_once_filled_in(qapp, language):
    Path("class.csv").write_text("id\ns1\n")
    arguments = "--roster", "class.csv", "--notation", "dls", "-o", "hw", "--overwrite"
    run_command("create", *arguments, env={"LANGUAGE": language})
    template = Path("hw/templates/s1.txt").read_text("utf-8")
    assert ("加权和" in template) == (language == "zh_CN")
    assert not any(map(str.isdigit, "".join(line.partition(" = ")[2] for line in template.splitlines()[5:])))
    assert run_grading("hw/templates")["s1"]["status"] == "unreadable"
    answers = json.loads(Path("hw/keys/s1.json").read_text())["answers"].values()
    numbers = [number for value in answers for number in np.ravel(value)]
    template = re.sub(r"(?<=[\[ ])\?(?=[ ;\]]*[?\]]|\n)", lambda _match: f"{numbers.pop(0):.3f}", template)
    write_files({"s1.txt": template})
    assert run_grading("in")["s1"]["score"] == 1


def write_mixed_class():
    write_files(
        {
            "class/007.txt": format_submission(read_solution("007"))
            .upper()
            .replace(".", ",")
            .encode("utf-16"),
            "class/S2.txt": format_submission(read_solution("s2", {"delta3": np.negative})).replace("-", "−"),
            "class/张三_1_assignsubmission_file/answers.txt": format_submission(
                read_solution("s3") | {"J": 1, "a2": [1, 2, 3, 4]}
            )
            .replace("J = 1\n", "")
            .replace("D2", "D2 = <script>\nD9"),
            "class/s4.txt": format_submission(read_solution("s4")),
            "class/s4 (1).txt": "z2 = [1 2]",
            "class/s5.txt": bytes(range(256)),
            "class/s5/big.txt": "z2 = 1" + " " * 100_000,
            "class/=stranger.txt": "J = 1",
            "class/.DS_Store": "x",
            "__MACOSX/class/._007.txt": "x",
        }
    )


@pytest.mark.parametrize("source", ["in", "in.zip"])
def test_every_submission_is_listed_with_its_status(source):
    write_mixed_class()
    shutil.make_archive("in", "zip", "in")
    rows = run_grading(source)
    assert {key: (row["status"], row["score"], row["first_error"]) for key, row in rows.items()} == {
        "007": ("graded", 1, None),
        "s2": ("graded", pytest.approx(10 / 11), "delta3"),
        "s3": ("graded", pytest.approx(8 / 11), "a2"),
        "s4": ("duplicate", None, None),
        "s5": ("unreadable", None, None),
        "a/b": ("missing", None, None),
        "=stranger": ("unknown", None, None),
    }
    assert rows["s2"]["mistakes"] == ["sign-flipped"] and rows["s2"]["answers"]["D1"] == "follow-through"
    assert [rows["s3"]["answers"][name] for name in ("a2", "J", "D2")] == [
        "unreadable",
        "missing",
        "unreadable",
    ]
    assert "s4.txt (100%)" in rows["s4"]["notes"][0] and "larger than 100 kB" in rows["s5"]["notes"][1]


def test_gradebook_and_feedback_keep_text_as_text_and_are_not_overwritten():
    write_mixed_class()
    summary = run_command("grade", "hw", "in", "-o", "grades.csv").stdout
    assert "Graded: 3 of 6" in summary and "1  The sign of δ is flipped" in summary
    rows = list(csv.DictReader(Path("grades.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["name"], row["score"]) for row in (*rows[:3], *rows[5:])] == [
        *(("007", "<b>Ada</b>", "1"), ("s2", "'=1+1", "0.9091"), ("s3", "张三", "0.7273")),
        *(("a/b", "", ""), ("'=stranger", "", "")),
    ]
    pages = {path.stem: path.read_text("utf-8") for path in Path("grades-feedback").iterdir()}
    assert len(pages) == 6 and "is flipped" in pages["s2"]
    assert "<b>Ada" not in pages["007"] and "<script>" not in pages["s3"]
    files = read_tree(".")
    assert "already exists" in run_command("grade", "hw", "in", "-o", "grades.csv", exit_code=2).stderr
    assert read_tree(".") == files


def test_spreadsheet_with_entry_columns_and_lost_leading_zeros():
    names = [name for name in read_solution("007") if name != "z2"]
    with Path("answers.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Timestamp", "Student ID", "z2_1", "z2_2", *names])
        for row_id, stem in (("7", "007"), ("s2", "s2"), ("s2", "s2"), ("s9", "s2"), ("", "s2")):
            answers = read_solution(stem)
            values = [*answers["z2"], *(answers[name] for name in names)]
            writer.writerow(["12:00", row_id, *(format_value(value).replace(".", ",") for value in values)])
    rows = run_grading("answers.csv")
    assert [rows[key]["score"] for key in ("007", "s2", "s3", "s9", "row 6")] == [1, 1, None, None, None]
    assert "Duplicate" in rows["s2"]["notes"][0]
    assert (
        "is an input"
        in run_command("grade", "hw", "answers.csv", "-o", "answers.csv", "--overwrite", exit_code=2).stderr
    )


def test_conflicting_answers_nested_archives_and_changed_keys_do_not_stop_the_batch():
    write_files(
        {"007.txt": format_submission(read_solution("007")) + "J = 9", "s3.zip": "broken", "s4.txt": "J = 1"}
    )
    with zipfile.ZipFile("in/s2.zip", "w") as archive:
        archive.writestr("../../answers.txt", format_submission(read_solution("s2")))
    Path("hw/keys/s4.json").write_text(
        Path("hw/keys/s4.json").read_text().replace('"lambda": 0.0', '"lambda": 1')
    )
    files, rows = read_tree("."), run_grading("in")
    assert (
        rows["007"]["answers"]["J"] == "unreadable" and rows["s2"]["score"] == 1 and read_tree(".") == files
    )
    assert (rows["s3"]["status"], rows["s4"]["score"]) == ("unreadable", None)
    assert "was changed" in rows["s4"]["notes"][0]


def test_unfinished_code_gets_no_score():
    code = "import numpy as np\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
    code += "def linear_forward(A, W, b):\n    return W @ A + b, (A, W, b)\n"
    write_files({"s2.py": code + "def linear_backward(dZ, cache):\n    pass\n"})
    row = run_grading("in", "--run-code-as-me")["s2"]
    assert (row["code"], row["score"]) == ("inconclusive", None)


def test_code_runs_only_with_explicit_option(tmp_path):
    code = "import numpy as np\nopen({marker!r}, 'w').close()\n"
    code += "def sigmoid(z):\n    return 1 / (1 + np.exp({sign}z))\n"
    marker = tmp_path / "marker"
    write_files(
        {f"{name}.py": code.format(marker=str(marker), sign=sign) for name, sign in (("s2", "-"), ("s3", ""))}
    )
    assert run_grading("in")["s2"]["score"] is None and not marker.exists()
    rows = run_grading("in", "--run-code-as-me")
    assert [(rows[key]["code"], rows[key]["score"]) for key in ("s2", "s3")] == [("right", 1), ("wrong", 0)]


def test_spreadsheet_with_id_column_encoding_and_unordered_elements():
    z2 = read_solution("s3")["z2"]
    Path("answers.csv").write_text(f"考号;z2_2;z2_1\ns3;{z2[1]};{z2[0]}\n", "gbk")
    options = ("--id-column", "考号", "--encoding", "gbk")
    assert run_grading("answers.csv", *options)["s3"]["score"] == pytest.approx(1 / 11, abs=1e-3)
    assert "not a spreadsheet" in run_command("grade", "hw", "hw/templates", *options, exit_code=2).stderr


def test_legacy_encoding_never_lowers_a_score():
    texts = {stem: format_submission(read_solution(stem)) for stem in ("007", "s2", "s3")}
    texts = {stem: text.replace("delta", "δ").replace("Theta", "Θ") for stem, text in texts.items()}
    encodings = {"007": "utf-8", "s2": "gbk", "s3": "cp1253"}
    write_files({f"{stem}.txt": text.encode(encodings[stem]) for stem, text in texts.items()})
    rows = run_grading("in")
    assert [rows[stem]["score"] for stem in texts] == [1, 1, None] and "--encoding" in rows["s3"]["notes"][0]
    rows = run_grading("in", "--encoding", "cp1253")
    assert rows["007"]["score"] == rows["s3"]["score"] == 1
    assert "no-such" in run_command("grade", "hw", "in", "--encoding", "no-such", exit_code=2).stderr


def test_row_number_counts_a_multiline_cell_once():
    Path("answers.csv").write_text('id,z2\ns2,"1\n2"\nstranger,1\n')
    assert run_grading("answers.csv")["stranger"]["files"] == ["row 3"]
