import zipfile
from pathlib import Path

import pytest

from nnviz.errors import InputError
from nnviz.io.read_options import AmbiguousInputError, ReadOptions
from nnviz.io.tables.dataset_reader import read_data

CSV = "x1,x2,y\n" + "".join(f"{index * index},{index % 3},{'ab'[index % 2]}\n" for index in range(12))


def write_zip(path, names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CSV)
    return path


def test_zipped_csv_equals_plain_csv(tmp_path):
    path = write_zip(tmp_path / "a.zip", ["README.txt", "__MACOSX/._a.csv", "data/.DS_Store", "data/a.csv"])
    assert read_data(path).data.values.tolist() == read_data(CSV).data.values.tolist()
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="could not be read"):
        read_data(path)


@pytest.mark.parametrize(("names", "message"), [([], "no data file"), (["a.csv", "b.csv"], "a.csv, b.csv")])
def test_zip_without_exactly_one_data_file_is_rejected(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read_data(write_zip(tmp_path / "a.zip", names))


def test_uncertain_encoding_offers_previews():
    path = Path(__file__).parents[1] / "fixtures" / "gbk_tiny.csv"
    with pytest.raises(AmbiguousInputError, match=r"--encoding gb18030 \(是 否\)") as error:
        read_data(path)
    assert read_data(path, ReadOptions(**error.value.alternatives[0].changes)).class_counts == {
        "是": 6,
        "否": 6,
    }


@pytest.mark.parametrize("label", ["été", "não", "groß"])
def test_cp1252_needs_no_option(tmp_path, label):
    (tmp_path / "a.csv").write_text(CSV.replace("a", label), "cp1252")
    assert read_data(tmp_path / "a.csv").class_counts == {label: 6, "b": 6}
