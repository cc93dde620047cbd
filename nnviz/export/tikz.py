"""Export of shapes as TikZ."""

from collections.abc import Iterable

import numpy as np

from nnviz.figures import shapes as s
from nnviz.figures.theme import Color
from nnviz.figures.typesetting import elide_text
from nnviz.notation.latex import build_latex_document, escape_latex, to_latex

POINTS_PER_PIXEL = 0.75
_MAX_IMAGE_SIDE_PIXELS = 10  # tripled for large images; TeX keeps every pixel in memory
_MAX_EXACT_PIXEL_COUNT = 8000  # a figure with at most this many pixels in all keeps them


class _Writer:
    def __init__(self, *, keeps_pixels: bool) -> None:
        self.keeps_pixels = keeps_pixels
        self.colors: dict[Color, str] = {}

    def register_color(self, color: Color) -> str:
        return self.colors.setdefault(color, f"c{len(self.colors)}")

    def format_style(
        self, fill: Color | None, stroke: Color | None, width: float, is_dashed: bool = False
    ) -> str:
        options = [f"fill={self.register_color(fill)}"] if fill else []
        if stroke:
            options += [
                f"draw={self.register_color(stroke)}",
                f"line width={(width or 0.8) * POINTS_PER_PIXEL:.2f}pt",
            ]
        return ", ".join(options + ["dash pattern=on 6pt off 3pt"] * bool(is_dashed))

    def format_text_node(self, shape: s.Text | s.Math, content: str, font_commands: str) -> str:
        anchor = {s.LEFT: "mid west", s.RIGHT: "mid east"}.get(shape.align, "mid")
        font = rf"\fontsize{{{shape.size * POINTS_PER_PIXEL:.1f}}}{{0}}{font_commands}\selectfont"
        options = f"anchor={anchor}, text={self.register_color(shape.color)}, font={font}"
        return rf"\node[{options}] at {_format_point(shape.x, shape.y)} {{{content}}};"

    def format_shape(self, shape: s.Shape) -> str:
        match shape:
            case s.Line(x1, y1, x2, y2, color, width, is_dashed):
                style = self.format_style(None, color, width, is_dashed)
                return rf"\path[{style}] {_format_point(x1, y1)} -- {_format_point(x2, y2)};"
            case s.Path(points, color, width, fill, is_dashed):
                coordinates = " -- ".join(_format_point(x, y) for x, y in points)
                return rf"\path[{self.format_style(fill, color, width, is_dashed)}] {coordinates};"
            case s.Circle(x, y, r, fill, stroke, width):
                style = self.format_style(fill, stroke, width)
                return rf"\path[{style}] {_format_point(x, y)} circle[radius={r:.1f}];"
            case s.Box((x, y, w, h), fill, stroke, radius, width):
                corners = f", rounded corners={min(radius, w / 2, h / 2) * POINTS_PER_PIXEL:.1f}pt" * bool(
                    radius
                )
                options = self.format_style(fill, stroke, width) + corners
                return rf"\path[{options}] {_format_point(x, y)} rectangle {_format_point(x + w, y + h)};"
            case s.Text(text=text, size=size, is_bold=is_bold, max_width=max_width):
                text = elide_text(text, size, is_bold, max_width) if max_width else text
                return self.format_text_node(
                    shape, escape_latex(text), r"\sffamily" + r"\bfseries" * bool(is_bold)
                )
            case s.Math():
                return self.format_text_node(shape, f"${to_latex(shape.markup)}$", "")
            case s.Image():
                return _format_image(shape, keeps_pixels=self.keeps_pixels)
        return ""


def _format_point(x: float, y: float) -> str:
    return f"({x:.1f},{y:.1f})"


def _format_image(image: s.Image, *, keeps_pixels: bool) -> str:
    """Return `image` as a grid of filled rectangles, so that no external image file is needed."""
    max_side = _MAX_IMAGE_SIDE_PIXELS * (3 if image.rect.w > 100 else 1)
    rows, columns = (
        ((np.arange(n) + 0.5) * size / n).astype(int)
        for size in image.pixels.shape
        for n in [size if keeps_pixels else min(size, max_side)]
    )
    x, y, w, h = image.rect
    dx, dy = w / len(columns), h / len(rows)
    return "\n".join(
        rf"\pixel{{{argb & 0xFFFFFF:06X}}}{{{_format_point(x + c * dx, y + r * dy)}}}"
        rf"{{{_format_point(dx + 0.2, dy + 0.2)}}}"
        for (r, c), argb in np.ndenumerate(image.pixels[np.ix_(rows, columns)])
    )


def generate_tikz_document(shapes: Iterable[s.Shape]) -> str:
    """Return a LaTeX document that compiles to a cropped page. Its tikzpicture is self-contained."""
    shapes = list(s.flatten_shapes(shapes))
    pixel_count = sum(shape.pixels.size for shape in shapes if isinstance(shape, s.Image))
    writer = _Writer(keeps_pixels=pixel_count <= _MAX_EXACT_PIXEL_COUNT)
    lines = [line for shape in shapes if (line := writer.format_shape(shape))]
    colors = [
        rf"\definecolor{{{name}}}{{HTML}}{{{color[1:].upper()}}}" for color, name in writer.colors.items()
    ]
    pixel_macro = r"\def\pixel#1#2#3{\definecolor{p}{HTML}{#1}\fill[p] #2 rectangle +#3;}"
    start = rf"\begin{{tikzpicture}}[x={POINTS_PER_PIXEL}pt, y=-{POINTS_PER_PIXEL}pt, inner sep=0]"
    tikz_environment = "\n".join([start, pixel_macro, *colors, *lines, r"\end{tikzpicture}"])
    preamble = "\\usepackage{fix-cm,amsmath,tikz}\n\\hoffset=-1in \\voffset=-1in\n"
    # The standalone class would do this, but is missing from small installations.
    page = (
        "\\sbox0{%\n" + tikz_environment + "}%\n"
        "\\ifdefined\\pdfpagewidth\\else\\let\\pdfpagewidth\\pagewidth\\let\\pdfpageheight\\pageheight\\fi\n"
        "\\pdfpagewidth=\\dimexpr\\wd0+12pt\\relax \\pdfpageheight=\\dimexpr\\ht0+12pt\\relax\n"
        "\\shipout\\vbox{\\kern6pt\\hbox{\\kern6pt\\box0}}"
    )
    return build_latex_document(page, "article", preamble)
