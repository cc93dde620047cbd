import csv
import json
import unicodedata
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence

from nnviz.export.registry import EXPORTS
from nnviz.figures.theme import DARK
from nnviz.io.project_file import read_project, save_project
from nnviz.lessons.schema import PANES
from nnviz.project.slides import Slide
from tests.support.viewers import MARKUP_NAMES, compile_latex, run_cli, run_program, write_markup_table

pytestmark = pytest.mark.usefixtures("qapp")
SHORT_TRAINING_ARGUMENTS = ("--iterations", 5)


def run_export(source, path, *arguments):
    result = run_cli("export", source, path, *arguments)
    assert result.exit_code == 0, result.stderr
    return path


def read_pixels(path, size=(110, 90)):
    return np.asarray(Image.open(path).convert("RGB").resize(size, Image.Resampling.BOX), float)


def test_derivation_exports_follow_weight_and_code_options(tmp_path):
    def export_text(*arguments):
        return run_export("mazur", tmp_path / "a.svg", *arguments).read_text(encoding="utf-8")

    assert "Path 2" not in export_text("--what", "chain", "--weight", 2, 1, 1)
    assert "0.1868" in export_text("--what", "graph", "--weight", 2, 1, 1)
    assert "ones(m, 1)" in export_text("--what", "batch", "--code", "octave")
    result = run_cli("export", "mazur", tmp_path / "b.svg", "--what", "chain", "--weight", 1, 3, 0)
    assert result.exit_code != 0 and "--weight J" in result.stderr


def test_every_export_supports_its_suffixes(tmp_path):
    source = tmp_path / "odd.nnviz"
    run_cli("train", write_markup_table(tmp_path / "odd.csv"), "-o", source, *SHORT_TRAINING_ARGUMENTS)
    project = read_project(source)
    save_project(replace(project, slides=(Slide("<b>", project, frozenset(PANES)),)), source)
    for export_name, export_spec in EXPORTS.items():
        for suffix in export_spec.suffixes:
            assert (
                run_export(
                    "digits" if export_name in ("pixels", "saliency") else source,
                    tmp_path / f"{export_name}{suffix}",
                    "--what",
                    export_name,
                    *SHORT_TRAINING_ARGUMENTS,
                )
                .stat()
                .st_size
                > 50
            )


@pytest.mark.parametrize("export_name", ["diagram", "step", "cost", "boundary"])
def test_svg_and_pdf_render_like_png(export_name, tmp_path):
    png, svg, pdf = (
        run_export("four-classes", tmp_path / f"a{suffix}", "--what", export_name, "--iterations", 50)
        for suffix in (".png", ".svg", ".pdf")
    )
    run_program("rsvg-convert", svg, "-z", 2, "-o", tmp_path / "svg.png")
    run_program("pdftoppm", "-png", "-singlefile", "-r", 192, pdf, tmp_path / "pdf")
    for rendered_name in ("svg.png", "pdf.png"):
        assert np.abs(read_pixels(tmp_path / rendered_name) - read_pixels(png)).mean() < 3


@pytest.mark.parametrize("export_name", ["diagram", "step", "cost"])
def test_svg_and_pdf_contain_no_raster_image(export_name, tmp_path):
    assert (
        b"<image"
        not in run_export(
            "xnor", tmp_path / "a.svg", "--what", export_name, *SHORT_TRAINING_ARGUMENTS
        ).read_bytes()
    )
    assert (
        b"/Subtype /Image"
        not in run_export(
            "xnor", tmp_path / "a.pdf", "--what", export_name, *SHORT_TRAINING_ARGUMENTS
        ).read_bytes()
    )


def test_names_are_exported_verbatim(tmp_path):
    table_path = write_markup_table(tmp_path / "odd.csv")
    svg = ElementTree.parse(run_export(table_path, tmp_path / "a.svg"))
    texts = [element.text for element in svg.iterfind(".//{*}text")]
    assert all(texts.count(name) == 2 for name in MARKUP_NAMES)
    text = run_program("pdftotext", run_export(table_path, tmp_path / "a.pdf"), "-")
    assert all(
        name in unicodedata.normalize("NFKC", text) for name in MARKUP_NAMES
    )  # 瓜 shares its glyph with a radical
    text = compile_latex(run_export(table_path, tmp_path / "b.tex"))
    assert all(text.count(name) == 2 for name in MARKUP_NAMES)


def test_tikz_with_activation_maps_compiles(tmp_path):
    assert "hidden" in compile_latex(run_export("wave", tmp_path / "a.tex", "--hidden", 2, "--dark"))


def test_gif_is_animated_and_preserves_theme_colors(tmp_path):
    with Image.open(run_export("xnor", tmp_path / "a.gif", "--dark")) as gif:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
        assert gif.info["loop"] == 0
    assert len({frame.tobytes() for frame in frames}) > 30
    assert {frame.getpixel((1, 1)) for frame in frames} == {ImageColor.getrgb(DARK.surface)}
    for color in (DARK.delta, DARK.positive, DARK.negative):
        assert np.abs(np.asarray(frames[0], int) - ImageColor.getrgb(color)).max(axis=2).min() < 16


def test_history_csv_matches_train_command(tmp_path):
    with run_export("moons", tmp_path / "a.csv", "--iterations", 30).open() as file:
        rows = list(csv.DictReader(file))
    result = json.loads(run_cli("train", "moons", "--iterations", 30, "--json").stdout)
    assert [int(row["iteration"]) for row in rows] == list(range(31))
    assert all(float(rows[-1][name]) == pytest.approx(result[name]) for name in ("J", "test_accuracy"))


def test_source_argument_is_optional(tmp_path):
    assert run_cli("export", tmp_path / "alone.py").exit_code == 0
    assert (tmp_path / "alone.py").read_bytes() == run_export("xnor", tmp_path / "named.py").read_bytes()
    assert (
        run_cli("export", "--data", write_markup_table(tmp_path / "odd.csv"), tmp_path / "data.npz").exit_code
        == 0
    )
    assert "50%_$" in str(np.load(tmp_path / "data.npz")["nnviz_model"])


def test_missing_output_argument_does_not_overwrite_source(tmp_path):
    table_path = write_markup_table(tmp_path / "odd.csv")
    original_bytes, result = table_path.read_bytes(), run_cli("export", table_path)
    assert (
        result.exit_code == 2
        and "SOURCE or OUT" in result.stderr
        and table_path.read_bytes() == original_bytes
    )


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("", "Name the file"),
        ("xnor", ".svg"),
        ("xnor a.gif --what cost", ".png"),
        ("xnor a.png --step 99", "--step"),
        ("xnor a.png --example 0", "--example"),
        ("digits a.png --what boundary", "diagram"),
    ],
)
def test_export_rejects_invalid_arguments(arguments, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run_cli("export", *arguments.split())
    assert result.exit_code == 2 and remedy in result.stderr and not list(tmp_path.iterdir())
