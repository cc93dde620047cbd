"""The rules of docs/data.md for the label, numbers, headers, summary rows and ignored columns."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from nnviz.errors import InputError
from nnviz.io.read_options import AmbiguousInputError, ReadOptions
from nnviz.io.tables.dataset_reader import read_data

AMOUNTS = [3.5, 1.25, 8.5, 2.75, 9.5, 4.25, 7.5, 6.75, 0.5, 5.25, 11.5, 10.75]
ANSWERS, ROOMS = ["yes", "no"] * 6, [3, 1, 2] * 4


def format_rows(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def format_table(delimiter=",", **columns):
    return format_rows([columns, *zip(*columns.values())], delimiter)


def read_alternatives(text, remedy):
    """Assert that `text` is ambiguous, and return the reading that each alternative selects."""
    with pytest.raises(AmbiguousInputError, match=remedy) as exception_info:
        read_data(text)
    error = pickle.loads(pickle.dumps(exception_info.value))
    return [
        read_data(text, replace(ReadOptions(), **alternative.changes)) for alternative in error.alternatives
    ]


@pytest.mark.parametrize(
    ("columns", "name"),
    [({"area": AMOUNTS[::-1], "rooms": ROOMS}, "rent"), ({"rooms": ROOMS, "area": AMOUNTS[::-1]}, "price")],
)
def test_last_column_is_label_although_a_count_resembles_classes(columns, name):
    read_result = read_data(format_table(**columns, **{name: AMOUNTS}))
    assert (read_result.label, read_result.data.task) == (name, "values")
    assert read_result.data.targets.ravel().tolist() == AMOUNTS


def test_headerless_house_prices_are_regression(public_data):
    path = public_data / "ex1data2.csv"
    data, expected = read_data(path).data, np.loadtxt(path, delimiter=",")
    np.testing.assert_array_equal(np.column_stack([data.values, data.targets]), expected)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"class": list("ABC") * 4, "hours": AMOUNTS, "passed": ANSWERS}, ["class", "passed"]),
        ({"class": ROOMS, "hours": AMOUNTS, "passed": [0, 1] * 6}, ["class", "passed"]),
        ({"class": list("ABC") * 4, "hours": AMOUNTS, "score": AMOUNTS}, ["class", "score"]),
        ({"class": list("ABC") * 4, "hours": AMOUNTS, "stars": [2, 3, 4] * 4}, ["class", "stars"]),
        ({"price": AMOUNTS, "area": AMOUNTS, "rooms": ROOMS}, ["rooms", "price"]),
        ({"cultivar": ROOMS, "p": AMOUNTS, "q": AMOUNTS}, ["q", "cultivar"]),
        ({"p": AMOUNTS, "smoker": ANSWERS, "q": AMOUNTS}, ["q", "smoker"]),
    ],
)
def test_two_plausible_labels_are_ambiguous(columns, expected):
    read_results = read_alternatives(format_table(**columns), "--label {} or --label {}".format(*expected))
    assert [read_result.label for read_result in read_results] == expected


def test_task_selects_the_label_and_overrides_its_kind():
    text = format_table(rooms=ROOMS, area=AMOUNTS, rent=AMOUNTS)
    assert read_data(text, ReadOptions(task="values")).label == "rent"
    assert read_data(text, ReadOptions(task="classes")).label == "rooms"
    assert read_data(text, ReadOptions("rooms", task="values")).data.targets.ravel().tolist() == ROOMS
    with pytest.raises(InputError, match="numeric label"):
        read_data(format_table(p=AMOUNTS, q=ANSWERS), ReadOptions(task="values"))


@pytest.mark.parametrize(
    ("delimiter", "cell", "other", "expected"),
    [
        (";", "1,125", 0.1, [1125, 1.125]),
        (";", "1,125", 20, [1125, 1.125]),
        ("\t", "11,250", 20, [11250, 11.25]),
        ("\t", "11.250", 20, [11.25, 11250]),
    ],
)
def test_three_digits_after_a_separator_are_ambiguous(delimiter, cell, other, expected):
    text = format_table(delimiter, income=[950, cell] * 6, other=[other] * 12, label=ANSWERS)
    read_results = read_alternatives(text, "--decimal point or --decimal comma")
    assert [read_result.data.values[:2].tolist() for read_result in read_results] == [
        [[950, other], [value, other]] for value in expected
    ]


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        ("\t", ["1,250", "0,5"], [1.25, 0.5]),
        ("\t", ["1.250", "0.5"], [1.25, 0.5]),
        ("\t", ["1,250", "1,000,000"], [1250, 1e6]),
        (";", ["1.250", "2.000,5"], [1250, 2000.5]),
        (",", ["1.250", "7"], [1.25, 7]),
    ],
)
def test_other_cells_determine_the_decimal_separator(delimiter, cells, expected):
    read_result = read_data(format_table(delimiter, p=cells * 6, label=ANSWERS))
    assert read_result.data.values[:2, 0].tolist() == expected


@pytest.mark.parametrize("other", ["7", "2.5"])
def test_ambiguous_number_is_found_after_the_first_rows(other):
    text = "p\tq\tlabel\n" + f"950\t{other}\tyes\n12\t3\tno\n" * 20_000 + "11,250\t3\tno\n"
    assert [read_result.data.values[-1, 0] for read_result in read_alternatives(text, "--decimal")] == [
        11250,
        11.25,
    ]


def test_partly_marked_percentages_are_ambiguous():
    read_results = read_alternatives(format_table(p=[40, "41%"] * 6, label=ANSWERS), "--percent all")
    assert [read_result.data.values[:2, 0].tolist() for read_result in read_results] == [
        [0.4, 0.41],
        [40, 0.41],
    ]
    assert read_data(format_table(p=[0, "41%"] * 6, label=ANSWERS)).data.values[1, 0] == 0.41


def test_wavelengths_are_a_header():
    text = format_rows([[400, 410, 420, 430, "type"], *zip(*[AMOUNTS] * 4, ANSWERS)])
    read_result = read_data(text)
    assert (read_result.label, read_result.class_counts) == ("type", {"no": 6, "yes": 6})
    assert read_data(text, ReadOptions(header=False)).row_count == 13


def test_sorted_first_row_with_a_unique_class_is_ambiguous():
    text = format_rows([[2, 5, "maybe"], *zip(AMOUNTS, AMOUNTS[::-1], ANSWERS)])
    assert [read_result.row_count for read_result in read_alternatives(text, "--header or --no-header")] == [
        12,
        13,
    ]


def test_subtotals_are_skipped():
    rows = [["region", "p", "sales"]]
    for region, values in (("N", AMOUNTS[:6]), ("S", AMOUNTS[6:])):
        rows += [[region, 2 * value, value] for value in values]
        rows.append([f"{region} Total", 2 * sum(values), sum(values)])
    text = format_rows([*rows, ["Grand Total", 2 * sum(AMOUNTS), sum(AMOUNTS)]])
    assert read_data(text, ReadOptions("sales")).data.targets.ravel().tolist() == AMOUNTS
    assert read_data(text, ReadOptions("sales", keep_rows="8")).row_count == 13


def test_statistics_are_skipped():
    text = format_table(name=[f"p{k}" for k in range(12)], p=AMOUNTS, score=AMOUNTS)
    functions = {"Mean": np.mean, "Std": np.std, "Min": min, "Max": max}
    text += format_rows([name, *[round(function(AMOUNTS), 2)] * 2] for name, function in functions.items())
    assert read_data(text).data.targets.ravel().tolist() == AMOUNTS


def test_unverified_statistic_is_ambiguous():
    text = format_table(name=[f"p{k}" for k in range(12)], p=AMOUNTS, score=AMOUNTS) + "Max,4.5,6.5\n"
    read_results = read_alternatives(text, "--skip-rows 14 or --keep-rows 14")
    assert [read_result.row_count for read_result in read_results] == [12, 13]


def test_class_named_average_is_kept():
    text = format_table(stars=[1, 5, 3] * 3, rating=["Poor", "Good", "Average"] * 3)
    assert read_data(text).class_counts == {"Average": 3, "Good": 3, "Poor": 3}


def test_repeated_string_among_numeric_classes_is_a_class():
    labels = [*map(str, range(1, 13)), "X"]
    text = format_table(p=np.arange(130) * 2, label=labels * 10)
    assert read_data(text).class_counts == dict.fromkeys(labels, 10)


IDENTIFIERS = [6173631, 6538607, 4643952, 6913171, 2116653, 8834249, 8908267, 3449858, 1234577, 7654321]
IDENTIFIERS += IDENTIFIERS[:2]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customerid", IDENTIFIERS, "identifiers"),
        ("account_number", IDENTIFIERS, "identifiers"),
        ("date", [20240101 + k % 5 for k in range(12)], "dates"),
        ("when", [f"{k + 1:02} Jan 2024" for k in range(12)], "dates"),
        ("ts", [1700000000 + 3600 * k for k in range(12)], "timestamps"),
        ("population", IDENTIFIERS, ""),
        ("amount_paid", IDENTIFIERS, ""),
    ],
)
def test_identifiers_and_dates_are_ignored(name, values, reason):
    text = format_table(**{name: values}, p=AMOUNTS, kind=ANSWERS)
    assert read_data(text).columns[0].reason == reason
    assert read_data(text, ReadOptions(features=f"{name},p")).columns[0].role == "feature"
    assert read_data(text, ReadOptions(ignore=name)).data.values.ravel().tolist() == AMOUNTS


def test_headerless_identifiers_with_repeats_are_ignored():
    assert read_data(format_rows(zip(IDENTIFIERS, AMOUNTS, ANSWERS))).data.values.ravel().tolist() == AMOUNTS


@pytest.mark.parametrize("ranges", ["0", "3-1", "a", "1,,2"])
def test_invalid_row_ranges_are_rejected(ranges):
    with pytest.raises(InputError, match="row numbers from 1"):
        read_data(format_table(p=AMOUNTS, label=ANSWERS), ReadOptions(skip_rows=ranges))


def test_command_exits_with_status_2_until_the_option_is_passed(tmp_path):
    path = tmp_path / "income.tsv"
    path.write_text(format_table("\t", income=["11.250"] * 12, label=ANSWERS))
    command = [sys.executable, "-m", "nnviz", "data", path, "--json"]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == 2 and b"--decimal comma" in result.stderr
    result = subprocess.run([*command, "--decimal", "comma"], capture_output=True, check=True)
    assert json.loads(result.stdout)["columns"][0]["mean"] == 11250
