import gzip
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.mnist import load_digits
from nnviz.errors import InputError
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables import delimited
from nnviz.io.tables.dataset_reader import read_data
from nnviz.io.tables.table_reader import read_table
from nnviz.text.cells import parse_number

VALUES = [[1.5, -20], [2.25, 31], [3.5, 47], [4.75, 52], [5.5, -61], [6.25, 78]]
LABELS = ["cat", "dog"] * 3
CSV_BODY = "".join(f"{a},{b},{kind}\n" for (a, b), kind in zip(VALUES, LABELS))
CSV = "length,mass,kind\n" + CSV_BODY


def get_role_initials(read_result):
    return "".join(column.role[0] for column in read_result.columns)


def assert_expected_data(read_result):
    assert read_result.data.values.tolist() == VALUES
    assert [read_result.data.classes[code] for code in read_result.data.class_indices] == LABELS


TABLE_VARIANTS = {
    "plain": CSV,
    "no header": CSV_BODY,
    "old line ends": CSV.replace("\n", "\r"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": CSV_BODY.replace(",", "\t").replace(".", ","),
    "spaces": CSV.replace(",", "   ").replace("\n", " \n  "),
    "doubled tabs": CSV.replace(",", "\t").replace("\t31", "\t\t31"),
    "padded": CSV.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "title": "Pets,,\nMade:,2024\n\n" + CSV,
    "units": CSV.replace("kind\n", "kind\n(cm),(g),\n"),
    "blank rows": CSV.replace("dog\n", "dog\n\n,,\n  \n"),
    "totals": CSV + "Total,127,\n\nSource: the vet\n",
    "totals with no caption": CSV + "\n23.75,127,\n",
    "totals and rounded means": CSV + "23.75,127,Total (6 pets)\n3.96,21,Average\n",
    "a total that is out of date": CSV + "23.75,120,Total\n",
    "each row in one cell": "".join(f'"{line}"\n' for line in CSV.splitlines()),
    "full-width commas": "Pets\n\n" + CSV.replace(",", "，"),
    "joined files": CSV.replace("3.5", "length,mass,kind\n3.5"),
    "spellings": CSV.replace("cat", " CAT.", 1).replace("-", "−"),
    "stray separators": CSV.replace("\n", ",\n"),
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in CSV.replace("d\n", "d\n---,---,---\n", 1).split()
    ),
    "numpy header": "# length mass kind\n" + CSV_BODY.replace(",", " "),
    "pandas header": "0,1,2\n" + CSV_BODY,
    "pandas index": "".join(f"{k - 1 if k else ''},{line}\n" for k, line in enumerate(CSV.split())),
    "printed frame": "".join(
        f"{k - 1 if k else ''}  {line.replace(',', '  ')}\n" for k, line in enumerate(CSV.split())
    ),
    "spaces and decimal commas": "".join(f"{a} {b:.1f} {k}\n" for (a, b), k in zip(VALUES, LABELS)).replace(
        ".", ","
    ),
    "R's row names": "length,mass,kind\n"
    + "".join(f"{k},{line}\n" for k, line in enumerate(CSV_BODY.split(), 1)),
    "numbers as names": "400,450,label\n" + CSV_BODY,
    "nul": CSV.replace("cat", "cat\0", 1),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variants_parse_to_same_data(variant):
    assert_expected_data(read_data(TABLE_VARIANTS[variant]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_gzipped_file_is_read_in_each_encoding(tmp_path, encoding):
    text = CSV.replace("length,mass,kind", "长度,重量,类别").replace("cat", "小猫").replace("dog", "小狗")
    (tmp_path / "a").write_bytes(gzip.compress(text.encode(encoding)))
    read_result = read_data(tmp_path / "a")
    assert (read_result.label, read_result.class_counts) == ("类别", {"小狗": 3, "小猫": 3})


@pytest.mark.parametrize("encoding", ["ascii", "nonsense", "hex"])
def test_invalid_encoding_is_rejected(tmp_path, encoding):
    (tmp_path / "a").write_text(CSV.replace("cat", "Kätzchen"), "cp1252")
    assert "Kätzchen" in read_data(tmp_path / "a", ReadOptions(encoding="cp1252")).class_counts
    with pytest.raises(InputError, match=encoding):
        read_data(tmp_path / "a", ReadOptions(encoding=encoding))


def test_workbook_data_sheet_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Pets")
    for row in [
        ["Pets"],
        [],
        ["length", "mass", "kind"],
        *([*row, kind] for row, kind in zip(VALUES, LABELS)),
    ]:
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert_expected_data(read_data(tmp_path / "a.xlsx"))
    sheet["A4"], sheet["A5"], sheet["A6"], sheet["B7"] = 1.234, "2,5", "3,5", "5z"
    workbook.save(tmp_path / "a.xlsx")
    read_result = read_data(tmp_path / "a.xlsx")
    assert read_result.data.values[:3, 0].tolist() == [1.234, 2.5, 3.5]
    assert any("Row 7" in note for note in read_result.notes)
    sheet["XFD1048576"] = 1
    workbook.save(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(read_data(tmp_path / "a.xlsx").data.values, read_result.data.values)


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("$1,234.50", ".", 1234.5),
        ("1.234,5 €", ",", 1234.5),
        ("1\xa0234,5", ",", 1234.5),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("0.234", ",", 0.234),
        ("(3.5)", ".", -3.5),
        ("45%", ".", 0.45),
        ("1.2.3", ".", None),
        ("inf", ".", None),
    ],
)
def test_formatted_numbers_are_parsed(text, decimal, number):
    assert parse_number(text, decimal) == number


def test_thousands_separator_is_reported_in_notes():
    read_result = read_data('price,y\n"1,250",a\n"3,750",b\n')
    assert read_result.data.values.tolist() == [[1250], [3750]]
    assert "“1,250” are read as 1250" in read_result.notes[0]


def test_typos_missing_cells_and_unlabelled_rows_are_reported():
    read_result = read_data(
        "Title\n" + CSV.replace("1.5", "1.5o").replace("47", "?").replace("52,dog", "52,")
    )
    assert [(c.kind, c.missing) for c in read_result.columns] == [
        ("number", 1),
        ("number", 1),
        ("category", 1),
    ]
    notes = " ".join(read_result.notes)
    assert "Row 3, column “length”: “1.5o”" in notes and "left out (1): 6." in notes and "cells (2)" in notes
    assert read_result.data.get_inputs([0])[0, 0] == np.mean([2.25, 3.5, 5.5, 6.25])
    assert [column.format_cell(0) for column in read_result.table.columns] == ["1.5o", "-20", "cat"]


@pytest.mark.parametrize("extra_cells", [",7", ",7,8,9"])
@pytest.mark.parametrize("row_number", [3, 1401])
def test_row_with_extra_cells_is_rejected(monkeypatch, row_number, extra_cells):
    monkeypatch.setattr(delimited, "_CHUNK_ROWS", 100)
    monkeypatch.setattr(delimited, "_FIRST_CHARACTERS", 100)
    lines = (CSV_BODY * 300).splitlines()
    lines[row_number - 1] += extra_cells
    with pytest.raises(InputError, match=f"Row {row_number} has more cells"):
        read_data("\n".join(lines))


@pytest.mark.parametrize("rows", ["2.0,45,0\n3.0,50,1\n", "50,1,0\n53,2,0\n57,2,1\n", "1,9,70\n2,8,72\n"])
def test_short_header_without_row_names_is_rejected(rows):
    with pytest.raises(InputError, match="names 2 columns, but the rows have 3 cells"):
        read_data("hours,score\n" + rows)


@pytest.mark.parametrize(
    "text",
    [
        "quality,hours,score\nAverage,7,80",
        "quality,hours,score\nGood,5,60\nPoor,9,50\nAverage,7,80",
        "loss,age,sum\n" + "Partial,3,20\nNone,4,0\n" * 4 + "Total,9,150",
        "a,b,y\n0,0,0\n0,1,0\n1,0,1\n1,1,1",
        "x,z,y\n1,1,2\n3,1,4\n1,3,4\n3,3,6\n2,2,4",
    ],
)
def test_last_row_resembling_totals_is_kept(text):
    assert len(read_table(text)) == text.count("\n")


def test_chunked_read_matches_full_read_and_is_cancellable(monkeypatch):
    text = CSV + CSV_BODY * 50 + "x,300.5,bird\n" + CSV_BODY * 50
    expected, fractions = read_data(text), []
    monkeypatch.setattr(delimited, "_CHUNK_ROWS", 100)
    assert read_data(text, on_progress=fractions.append).data == expected.data
    assert fractions == sorted(fractions) and len(set(fractions)) > 5 and fractions[-1] == 1

    def cancel_reading(fraction):
        if fraction > 0.3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        read_data(text, on_progress=cancel_reading)


def test_cell_limit_is_enforced_before_parsing(monkeypatch, tmp_path):
    monkeypatch.setattr("nnviz.limits.MAX_CELLS", 1000)
    monkeypatch.delattr(delimited, "_read_frames")
    (tmp_path / "a.gz").write_bytes(gzip.compress(CSV_BODY.encode() * 100))
    with pytest.raises(InputError, match="takes up to"):
        read_data(tmp_path / "a.gz")


def format_table(**columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values())])


AMOUNTS, BINARY_LABELS = [k * 1.5 for k in range(12)], ["a", "b"] * 6


@pytest.mark.parametrize(
    ("columns", "expected", "task"),
    [
        ({"Species": BINARY_LABELS, "q": BINARY_LABELS, "p": AMOUNTS}, "lff", "classes"),
        ({"Label": BINARY_LABELS, "p": AMOUNTS, "q": BINARY_LABELS}, "lff", "classes"),
        ({"p": BINARY_LABELS, "q": AMOUNTS, "r": [1, 2, 3] * 4}, "ffl", "classes"),
        ({"p": BINARY_LABELS, "q": BINARY_LABELS, "r": AMOUNTS}, "ffl", "values"),
        ({"x": AMOUNTS, "y": AMOUNTS, "colour": BINARY_LABELS}, "ffl", "classes"),
        (
            {"n": range(1, 13), "who": list("abcdefghijkl"), "p": AMOUNTS, "q": BINARY_LABELS},
            "iifl",
            "classes",
        ),
        ({"day": range(1, 13), "sales": AMOUNTS}, "fl", "values"),
        ({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "sum": [0, 1, 1, 0], "carry": [0, 0, 0, 1]}, "ffll", "bits"),
        ({"a": [0, 0, 1], "b": [0, 1, 0], "y1": [0, 1, 1], "y2": [0, 0, 1]}, "ffll", "bits"),
        (
            {"a": [False, False, True, True], "b": [False, True] * 2, "y": [True, False, False, True]},
            "ffl",
            "bits",
        ),
    ],
)
def test_column_roles_and_task_are_inferred(columns, expected, task):
    read_result = read_data(format_table(**columns))
    assert (get_role_initials(read_result), read_result.data.task) == (expected, task)


@pytest.mark.parametrize("text", ["[0 0 1; 0 1 0]", "[[0, 0, 1], [0, 1, 0]]", "X = [0 0; 0 1];\ny = [1; 0];"])
def test_matrix_literals_are_read_as_data(text):
    data = read_data(text).data
    assert (data.values.tolist(), data.targets.tolist()) == ([[0, 0], [0, 1]], [[1], [0]])


def test_new_read_options_reassign_roles():
    read_result = read_data(CSV).with_options(ReadOptions("2", {"length": "ignored"}))
    assert (get_role_initials(read_result), read_result.data.preprocessor.input_names) == (
        "ilf",
        ("kind = cat", "kind = dog"),
    )
    assert (
        read_result.with_options(ReadOptions(roles={"mass": "category"})).data.preprocessor.input_count == 7
    )
    with pytest.raises(InputError, match="length, mass, kind"):
        read_result.with_options(ReadOptions("height"))


@pytest.mark.parametrize("column_major", [False, True])
def test_image_shape_and_orientation_are_detected(column_major):
    data = load_digits()
    images = (data.image_shape.to_images(data.values[::50]).clip(0, 1) * 255).astype(int)
    image_shape = ImageShape(1, 20, 20, column_major)
    rows = (
        [code, *image_shape.flatten_image(image)] for code, image in zip(data.class_indices[::50], images)
    )
    actual = read_data("\n".join(",".join(map(str, row)) for row in rows)).data
    assert (actual.image_shape, actual.values.dtype, len(actual.classes)) == (image_shape, np.uint8, 10)


def test_random_64_features_are_not_detected_as_image(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.random.default_rng(0).random((50, 64)), y=np.arange(50) % 2)
    assert read_data(tmp_path / "a.npz").data.image_shape is None


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n\n "#\0=', "1", "0", "2.5", "1e308", "a", "y", "NA", "True"]), max_size=30
    )
)
def test_arbitrary_text_parses_or_raises_input_error(pieces):
    with suppress(InputError):
        read_result = read_data("".join(pieces))
        assert read_result.summary and len(read_result.table.columns) == len(read_result.columns)


@pytest.mark.parametrize("chunk_size", [1, 40, 300])
@pytest.mark.parametrize(
    "irregular_rows", ["", "\n" * 50, '7,8,"two\nlines"\n', "?,8,好瓜\r\n", "7,8,cat,9,9,9\n"]
)
def test_result_is_independent_of_chunk_size(tmp_path, monkeypatch, chunk_size, irregular_rows):
    monkeypatch.setattr(delimited, "_FIRST_CHARACTERS", 1)
    path = tmp_path / "data.csv"
    path.write_bytes((CSV + CSV_BODY * 10 + irregular_rows + CSV_BODY * 3).encode())

    def read_data_or_error():
        try:
            read_result = read_data(path)
        except InputError as error:
            return str(error)
        return (
            repr(read_result.data.values.tolist()),
            read_result.data.class_indices.tolist(),
            read_result.notes,
        )

    expected = read_data_or_error()
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", chunk_size)
    assert read_data_or_error() == expected
