import csv
import gzip
import io
import json
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import nnviz
from nnviz.cli import main
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.mnist import load_digits
from nnviz.errors import InputError
from nnviz.io.project_file import read_project, save_project
from nnviz.io.read_options import AmbiguousInputError, ReadOptions
from nnviz.io.tables.dataset_reader import read_data

TENSORS = np.random.default_rng(0).integers(0, 256, (12, 3, 6, 9)).astype(np.uint8)
LABELS = np.arange(12) % 3


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def encode_idx(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.astype("u1").tobytes()
    )


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def write_color_directory(directory):
    for index, tensor in enumerate(TENSORS):
        save_image(directory / "abc"[index % 3] / f"{index}.png", tensor.transpose(1, 2, 0))


@pytest.mark.parametrize("shape", [ImageShape(2, 3, 4), ImageShape(2, 3, 4, column_major=True)])
def test_image_shape_indices_match_tensors(shape):
    tensor = shape.to_tensors(np.arange(24))
    assert (shape.flatten_tensors(tensor) == np.arange(24)).all()
    for (channel, row, column), index in np.ndenumerate(tensor):
        assert shape.get_index(row, column, channel) == index
        assert shape.get_position(index) == (row, column, channel)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1), (2, 3, 1, 0)])
def test_color_arrays_are_stored_channel_by_channel(tmp_path, axes):
    np.savez(tmp_path / "a.npz", X=TENSORS.transpose(axes), y=LABELS)
    data = read_data(tmp_path / "a.npz").data
    assert (data.image_shape.dimensions, data.values.dtype) == ((3, 6, 9), np.uint8)
    assert (data.values == TENSORS.reshape(12, -1)).all() and (data.class_indices == LABELS).all()


def test_ambiguous_channel_axis_needs_option(tmp_path):
    images = np.random.default_rng(0).random((12, 4, 5, 4))
    np.savez(tmp_path / "a.npz", X=images, y=LABELS)
    with pytest.raises(AmbiguousInputError, match="channels-last"):
        read_data(tmp_path / "a.npz")
    data = read_data(tmp_path / "a.npz", ReadOptions(image_order="channels-last")).data
    assert (data.image_shape.to_tensors(data.values) == images.transpose(0, 3, 1, 2)).all()


@pytest.mark.parametrize(
    ("images_name", "labels_name"),
    [
        ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"),
        ("images.idx3-ubyte", "labels.idx1-ubyte"),
    ],
)
def test_idx_labels_are_found_by_name(tmp_path, images_name, labels_name):
    for name, array in (
        (images_name, TENSORS[:, 0]),
        (labels_name, LABELS),
        ("t10k-labels-idx1-ubyte", LABELS * 0),
    ):
        (tmp_path / name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(encode_idx(array)))
    data = read_data(tmp_path / images_name).data
    assert data.image_shape == ImageShape(1, 6, 9) and (data.class_indices == LABELS).all()
    assert (data.values == TENSORS[:, 0].reshape(12, -1)).all()
    with pytest.raises(InputError, match="only labels"):
        read_data(tmp_path / labels_name)


def test_truncated_or_oversized_idx_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(encode_idx(TENSORS[:, 0])[:-5])
    with pytest.raises(InputError, match="needs 648 bytes, got 643"):
        read_data(tmp_path / "a")
    (tmp_path / "a").write_bytes(bytes([0, 0, 8, 3]) + struct.pack(">3I", 2**31, 28, 28))
    with pytest.raises(InputError, match="takes up to"):
        read_data(tmp_path / "a")


@pytest.mark.parametrize("images", [TENSORS, TENSORS[:, 0, 0], TENSORS[:, 0, 0].T])
@pytest.mark.parametrize(
    "text",
    [
        "0\n1\n2\n" * 4,
        "label\n" + "a\nb\nc\n" * 4,
        "0,1,2," * 3 + "0,1,2",
        "label,id,\n" + "".join(f"{'abc'[k % 3]},{k},\n" for k in range(12)),
        "1,0,0\n0,1,0\n0,0,1\n" * 4,
        None,
    ],
)
def test_labels_option_reads_arrays_and_text(tmp_path, images, text):
    np.save(tmp_path / "a.npy", images)
    np.save(tmp_path / "b.npy", LABELS)
    (tmp_path / "b.csv").write_text(text or "")
    data = read_data(tmp_path / "a.npy", ReadOptions(labels=tmp_path / ("b.csv" if text else "b.npy"))).data
    assert (data.class_indices == LABELS).all() and data.values.size == images.size


def test_labels_option_applies_to_tables(tmp_path):
    np.savetxt(tmp_path / "a.csv", TENSORS[:, 0, 0] / 7, delimiter=",")
    np.save(tmp_path / "b.npy", LABELS)
    data = read_data(tmp_path / "a.csv", ReadOptions(labels=tmp_path / "b.npy")).data
    assert data.values.shape == (12, 9) and (data.class_indices == LABELS).all()


def test_missing_or_mismatched_labels_name_the_option(tmp_path):
    np.save(tmp_path / "X_train.npy", TENSORS)
    np.save(tmp_path / "y_test.npy", LABELS)
    with pytest.raises(InputError, match="--labels"):
        read_data(tmp_path / "X_train.npy")
    np.save(tmp_path / "Y_train.npy", LABELS[1:])
    with pytest.raises(InputError, match="each of the 12 examples"):
        read_data(tmp_path / "X_train.npy")


def test_class_names_variable_names_the_labels(tmp_path):
    np.savez(
        tmp_path / "a.npz", train_set_x=TENSORS, train_set_y=LABELS % 2, list_classes=[b"non-cat", b"cat"]
    )
    data = read_data(tmp_path / "a.npz").data
    assert data.classes == ("non-cat", "cat") and (data.targets[:, 0] == LABELS % 2).all()


def test_directory_ignores_case_and_stray_files(tmp_path):
    gray = TENSORS[:, 0]
    names = ["Train/cat/2.PNG", "Train/cat/10.png", "Train/dog/x/1.bmp", "test/CAT/1.png", "val/dog/1.png"]
    for name, pixels in zip(names, gray):
        save_image(tmp_path / "pets" / name, np.dstack([pixels] * 3))
    for name in ("pets/Train/cat/notes.txt", "pets/Train/cat/._2.PNG", "pets/Train/dog/Thumbs.db"):
        (tmp_path / name).write_text("text")
    result = read_data(tmp_path)
    data = result.data
    assert (data.classes, data.image_shape) == (("cat", "dog"), ImageShape(1, 6, 9))
    assert (data.values == gray[:4].reshape(4, -1)).all() and data.class_indices.tolist() == [0, 0, 1, 0]
    assert data.test.tolist() == [False, False, False, True]
    assert "notes.txt" in result.notes[0] and "val/dog/1.png" in result.notes[1]


def test_directory_normalizes_rotation_alpha_depth_and_size(tmp_path):
    rgb, exif = TENSORS[0].transpose(1, 2, 0), Image.Exif()
    exif[0x0112] = 6
    save_image(tmp_path / "2/a.png", np.rot90(rgb).copy(), exif=exif)
    save_image(tmp_path / "2/b.png", np.dstack([rgb, np.zeros((6, 9), np.uint8)]))
    save_image(tmp_path / "10/c.png", rgb[..., 0].astype(np.uint16) * 257)
    save_image(tmp_path / "10/d.png", np.full((40, 30, 3), 77, np.uint8))
    result = read_data(tmp_path)
    tensors = result.data.image_shape.to_tensors(result.data.values)
    assert result.data.classes == ("2", "10") and "1 image was resized to 6×9." in result.notes
    for tensor, expected in zip(tensors, (TENSORS[0], 255, TENSORS[0, 0], 77), strict=True):
        assert (tensor == expected).all()


def test_directory_limits_and_errors(tmp_path):
    save_image(tmp_path / "a/1.jpg", np.zeros((300, 400), np.uint8))
    with pytest.raises(InputError, match="one subdirectory of images for each class"):
        read_data(tmp_path)
    save_image(tmp_path / "b/1.jpg", np.zeros((300, 400), np.uint8))
    assert read_data(tmp_path).data.image_shape == ImageShape(1, 48, 64)
    with pytest.raises(InputError, match="smaller --image-size"):
        read_data(tmp_path, ReadOptions(image_size=(400, 400)))
    (tmp_path / "b/2.jpg").write_text("<html>")
    with pytest.raises(InputError, match=r"2\.jpg"):
        read_data(tmp_path)


def test_every_form_of_an_image_gives_the_same_prediction(tmp_path):
    write_color_directory(tmp_path / "images")
    model_path = tmp_path / "model.nnviz"
    assert json.loads(run_command("train", tmp_path / "images", "-o", model_path, "--json"))["accuracy"] == 1
    project = nnviz.load(model_path)
    expected = project.predict_outputs(TENSORS)
    assert project.predict(TENSORS).tolist() == list("abc" * 4)
    np.testing.assert_allclose(project.predict_outputs(TENSORS.transpose(0, 2, 3, 1)), expected)
    np.testing.assert_allclose(project.predict_outputs(TENSORS[1]), expected[[1]])
    paths = [tmp_path / "images/b/1.png", tmp_path / "images/c"]
    header, *rows = csv.reader(io.StringIO(run_command("predict", model_path, *paths)))
    assert (header[-1], rows[0][-1]) == ("file", str(paths[0]))
    np.testing.assert_allclose([list(map(float, row[1:4])) for row in rows], expected[[1, 2, 5, 8, 11]])
    assert (
        json.loads(run_command("eval", model_path, "--data", tmp_path / "images", "--json"))["accuracy"] == 1
    )
    with pytest.raises(InputError, match="images of 3×6×9, but these have the shape 3×9×6"):
        project.predict(TENSORS.swapaxes(2, 3))


def test_channels_last_survives_saving_and_orders_flat_rows(tmp_path):
    images = TENSORS.transpose(0, 2, 3, 1)
    np.savez(tmp_path / "a.npz", X=images, y=LABELS)
    save_project(nnviz.load(tmp_path / "a.npz"), tmp_path / "a.nnviz")
    model = read_project(tmp_path / "a.nnviz").model
    assert (model.encode_rows(images.reshape(12, -1)) == TENSORS.reshape(12, -1)).all()


def test_digit_files_are_normalized_for_the_model(tmp_path):
    digits = load_digits()
    image = (digits.image_shape.to_images(digits.values[3600]).clip(0, 1) * 255).astype(np.uint8)
    save_image(tmp_path / "exact.png", image)
    save_image(
        tmp_path / "inverted.jpg",
        np.pad(255 - image.repeat(9, 0).repeat(9, 1), ((0, 200), (90, 0)), constant_values=255),
    )
    rows = list(csv.reader(io.StringIO(run_command("predict", "digits-trained", tmp_path))))[1:]
    assert [row[0] for row in rows] == [digits.classes[digits.class_indices[3600]]] * 2


def test_defaults_fit_large_color_images(public_data):
    output = run_command("train", public_data / "train_catvnoncat.h5", "--precision", "single", "--json")
    assert json.loads(output)["accuracy"] > 0.85
