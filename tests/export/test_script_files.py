"""Exported scripts against `nnviz predict`, on files as users save them."""

import csv
import importlib.util
import io
import runpy
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nnviz
from nnviz.cli.predict import run_predict_command
from nnviz.datasets.dataset import Dataset
from nnviz.export.scripts.generation import generate_script
from nnviz.io.project_file import save_project
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.dataset_reader import read_data
from nnviz.presets import load_preset
from nnviz.project.project import Project

MIXED_CATEGORY_CSV = "deps,city,v,label\n" + "".join(
    f"{('0', '1', '2', '3+')[i % 4]},{('Köln', 'ÉVRY', 'Rome.')[i % 3]},{i / 8},{'ny'[i % 2]}\n"
    for i in range(24)
)
IDENTIFIER_CSV = "".join(f"{i + 1},{i / 4},{7 - i / 2},{('ant', 'bee', 'cat')[i % 3]}\n" for i in range(12))
NUMERIC_CSV = "length,width,label\n1.5,2,a\n2.5,3.25,b\n0.5,1,a\n4,2.5,b\n"
TRAINING_FILES = {
    "graded": MIXED_CATEGORY_CSV.encode(),
    "identifiers": IDENTIFIER_CSV.encode(),
    "title": ("Survey 2024,,\n\n" + NUMERIC_CSV + "Source: a survey\n").encode(),
    "semicolons": NUMERIC_CSV.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
    "utf-16": MIXED_CATEGORY_CSV.replace(",", "\t").encode("utf-16"),
    "whitespace": b" 1.5   2 a\n2.5\t3.25\t\tb\n0.5 1 a \n4 2.5 b\n",
    "booleans": b"fever,cough,sick\n" + b"True,False,yes\nFalse,False,no\nFalse,True,no\n" * 3,
    "truth-table": b"a,b,y\nF,F,F\nF,T,T\nT,F,T\nT,T,F\n",
    "formatted": b'rate,pay,y\n5%,"$1,200.50",1.5\n12.5%,"13,000",2.25\n-,(7),3.5\n7 %,"1,000,000",0.1\n',
    "grouped": "pay;n;y\n1.200,50 €;1 000;1,5\n13.000;2 500;2,25\n7;3;3,5\n".encode(),
    "formulas": b'x,label\n0.5,=1+1\n1.5,"a,""b"""\n2.5,-1x\n0.7,=1+1\n1.7,"a,""b"""\n2.7,-1x\n',
}


@pytest.fixture(params=["numpy", "octave", "torch"])
def language(request):
    if request.param == "octave" and not shutil.which("octave"):
        pytest.skip("no Octave")
    if request.param == "torch" and not importlib.util.find_spec("torch"):
        pytest.skip("no PyTorch")
    return request.param


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="new.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def run_script(language, write_file, monkeypatch):
    def capture_output(project, data_path, *flags):
        path = write_file(
            generate_script(project, language), "model.m" if language == "octave" else "model.py"
        )
        arguments = [str(path), str(data_path), *flags]
        if language == "octave":
            result = subprocess.run(["octave", *arguments], capture_output=True, timeout=60)
            if result.returncode:
                raise SystemExit(result.stderr.decode(errors="replace"))
            return result.stdout.decode()
        monkeypatch.setattr(sys, "argv", arguments)
        with redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as output:
            runpy.run_path(str(path), run_name="__main__")
        return output.buffer.getvalue().decode()

    return capture_output


@pytest.fixture
def assert_same_table(run_script, tmp_path):
    def compare_tables(project, data_path, reference_path=None):
        project_path = tmp_path / "model.nnviz"
        save_project(project, project_path)
        result = CliRunner().invoke(
            run_predict_command, [str(project_path), str(reference_path or data_path)]
        )
        assert result.exit_code == 0, result.exception
        expected, actual = (
            list(csv.reader(io.StringIO(text)))
            for text in (result.stdout, run_script(project, data_path, "--table"))
        )
        h_start = -len(project.data.outputs)
        assert actual[0] == expected[0]
        assert [row[:h_start] for row in actual] == [row[:h_start] for row in expected]
        actual_h, expected_h = (np.array(rows[1:])[:, h_start:].astype(float) for rows in (actual, expected))
        np.testing.assert_allclose(actual_h, expected_h, rtol=1e-10)
        return actual_h

    return compare_tables


def build_project(path, label=None):
    data = read_data(path, ReadOptions(label=label)).data
    sizes = [data.preprocessor.input_count, 3, len(data.outputs)]
    output = "linear" if data.task == "values" else "sigmoid"
    return Project(nnviz.Network.random(sizes, 1, activation="linear", output=output), data)


def assert_training_file_is_read(path, assert_same_table):
    project = build_project(path)
    expected_h = project.data.unscale_outputs(project.network.predict(project.data.get_inputs()))
    np.testing.assert_allclose(assert_same_table(project, path), expected_h, rtol=1e-10)


@pytest.mark.parametrize("name", TRAINING_FILES)
def test_script_reads_its_training_file(name, write_file, assert_same_table):
    assert_training_file_is_read(write_file(TRAINING_FILES[name]), assert_same_table)


@pytest.mark.parametrize(
    "name",
    [
        "iris.data",
        "iris_semicolon_decimal_comma_bom.csv",
        "西瓜数据集3.0_gbk.csv",
        "seeds_dataset.txt",
        "Iris_with_Id.csv",
        "penguins.csv",
    ],
)
def test_script_reads_its_public_training_file(name, public_data, assert_same_table):
    assert_training_file_is_read(public_data / name, assert_same_table)


@pytest.mark.parametrize(
    ("name", "content", "row_count"),
    [
        ("graded", "v,City,deps\n0.5,köln,1\n,e\u0301vry,0\nNA,Rome,1.0\n0.1,Oslo,3+\n0.1,,2\n", 5),
        ("title", "length,width\n0,0\n,\n\n4,0\nNA,NA\n0,4\n", 5),
        ("semicolons", "width,length\n1.234,2.345\n", 1),
        ("semicolons", "1.5,2.5\n", 1),
        ("whitespace", "1.5, 2.5\n3, 4\n", 2),
        ("utf-16", MIXED_CATEGORY_CSV, 24),
    ],
)
def test_script_reads_new_utf8_csv(name, content, row_count, write_file, assert_same_table):
    project = build_project(write_file(TRAINING_FILES[name], "train.csv"))
    assert len(assert_same_table(project, write_file(content))) == row_count


@pytest.mark.parametrize("row", ["91,0.5,2,bee", "91,0.5,2", "91,0.5,2,", "0.5,2"])
def test_column_count_selects_the_roles(row, write_file, run_script):
    project = build_project(write_file(IDENTIFIER_CSV, "train.csv"))
    h = np.loadtxt(io.StringIO(run_script(project, write_file(row))), delimiter=",", ndmin=2)
    np.testing.assert_allclose(h, project.network.predict([[0.5, 2]]), rtol=1e-12)


def test_booleans_are_bits_in_a_numeric_column(write_file, run_script):
    output = run_script(load_preset("xnor"), write_file("TRUE,f\nt,True\n"))
    assert output == run_script(load_preset("xnor"), write_file("1,0\n1,1\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nlength,width\n1,2\n3,4x\n", "Row 5, column 'width': '4x' is not a number"),
        ('length,width\n1.5,"2,5"\n', "Row 2, column 'width': '2,5' is not a number"),
        ("length,width\n1,10²\n", "Row 2, column 'width'"),
        ("length,width\n1,2\n1,5,2\n", "Row 3: the cell count is 3, expected 2"),
        ("length,height\n1,2\n", "Row 1: neither data nor a header"),
        ("1,2,3,4\n", "Row 1: .* the column count is 4"),
        ("length,width\n", "no data rows"),
        ("", "no data rows"),
        ("length,width,é\n1,2,3\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_unreadable_input_is_rejected(content, message, write_file, run_script):
    with pytest.raises(SystemExit, match=message):
        run_script(build_project(write_file(NUMERIC_CSV, "train.csv")), write_file(content))


@settings(max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["0", "1.0", "+2", "02", "3+", "7", "", "NA"]),
            st.sampled_from(["KÖLN", " évry ", "Rome", "rome.", "Oslo, Norway", "?"]),
            st.floats(-9, 9).map("{:.2f}".format) | st.sampled_from(["", "N/A", "1e-1", "−3"]),
        ),
        min_size=1,
        max_size=12,
    ),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;"),
    line_terminator=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_script_agrees_with_predict(
    rows, order, delimiter, line_terminator, quoting, write_file, assert_same_table
):
    project = build_project(write_file(MIXED_CATEGORY_CSV.replace(",", ";"), "train.csv"))
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator=line_terminator, quoting=quoting)
    writer.writerows([row[k] for k in order] for row in [("Deps", "city", "v"), ("1", "Köln", "0.5"), *rows])
    assert len(assert_same_table(project, write_file(buffer.getvalue()))) == len(rows) + 1


def test_predict_labels_returns_class_names(write_file):
    project, namespace = build_project(write_file(IDENTIFIER_CSV)), {"__name__": "exported"}
    exec(generate_script(project, "numpy"), namespace)
    labels = namespace["predict_labels"](namespace["prepare"](project.data.values))
    indices = project.network.predict(project.data.get_inputs()).argmax(axis=1)
    assert labels == [("ant", "bee", "cat")[index] for index in indices]


def test_script_compilation_memory_is_linear_in_source_length():
    data = Dataset.from_arrays(np.zeros((2, 2000)), np.eye(2))
    source = generate_script(Project(nnviz.Network.random([2000, 25, 2], 1), data), "numpy")
    _code = compile(source, "model.py", "exec")  # so that the table of interned strings does not grow below
    tracemalloc.start()
    try:
        compile(source, "model.py", "exec")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 15 * len(source)
