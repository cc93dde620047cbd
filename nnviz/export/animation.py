"""GIF export of the forward and backward passes, or of a training run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import GifImagePlugin, Image
from PySide6.QtGui import QImage, QPainter

from nnviz.arrays import Array
from nnviz.export.context import ExportContext, ProgressCallback
from nnviz.export.images import (
    Figure,
    build_boundary_figure,
    build_cost_figure,
    compute_diagram_layout,
    create_figure,
    ensure_qt,
    render_image,
)
from nnviz.figures.decision_boundary import has_boundary_plot
from nnviz.figures.diagram.edges import draw_pulses
from nnviz.figures.diagram.layout import Layout
from nnviz.figures.layers.focus import has_sliding_window
from nnviz.figures.network_figure import draw_network
from nnviz.figures.painter import paint_shapes
from nnviz.figures.shapes import RIGHT, Text
from nnviz.figures.step_card import draw_step_card
from nnviz.i18n import _
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.number_format import format_cost
from nnviz.notation.symbols import Quantity
from nnviz.steps.sequence import StepSequence

Frame = tuple[QImage, int]  # image and duration in milliseconds
PULSE_FRAMES, MAX_TRAINING_FRAMES = 12, 60
CARD_HEIGHT, SIDE_PANEL_WIDTH = 180, 340  # pixels below and beside the diagram
MAX_WIDTH_PIXELS = 1600
TRANSPARENT_INDEX, EXACT_COLOR_COUNT = 255, 32  # palette index; number of unquantized colours


def _compute_scale(width: float) -> float:
    return min(1.25, MAX_WIDTH_PIXELS / width)


def _composite_figures(parts: Sequence[tuple[Figure, float, float, float]]) -> QImage:
    """Render `parts`, each (figure, x, y, scale), into one image with the page size of the first."""

    def draw_parts(painter: QPainter) -> None:
        for figure, x, y, scale in parts:
            painter.save()
            painter.translate(x, y)
            painter.scale(scale, scale)
            figure.draw(painter)
            painter.restore()

    base_figure = parts[0][0]
    return render_image(base_figure._replace(draw=draw_parts), _compute_scale(base_figure.width))


def render_pass_frames(context: ExportContext, on_progress: ProgressCallback) -> Iterator[Frame]:
    step_sequence, theme = StepSequence(context.project, "layer", context.trace), context.theme
    for index in range(len(step_sequence)):
        on_progress(index / len(step_sequence))
        step = step_sequence[index]
        scene, layout = compute_diagram_layout(
            replace(context, step_key=step.step_key, step=step, matrix_symbol="Θ", values=None)
        )
        main_figure = create_figure(
            layout.width, layout.height + CARD_HEIGHT, theme, draw_network(scene, layout)
        )
        card_figure = create_figure(
            layout.width,
            CARD_HEIGHT,
            theme,
            draw_step_card(step, layout.width, CARD_HEIGHT, theme, context.notation),
        )
        static_frame = _composite_figures([(main_figure, 0, 0, 1), (card_figure, 0, layout.height, 1)])
        if isinstance(layout, Layout):
            has_pulses = step.step_key.kind in (StepKind.WEIGHTED_INPUT, StepKind.WEIGHTED_DELTA)
            for t in np.linspace(0, 1, PULSE_FRAMES * has_pulses):
                frame = static_frame.copy()
                with QPainter(frame) as painter:
                    painter.scale(_compute_scale(layout.width), _compute_scale(layout.width))
                    paint_shapes(painter, draw_pulses(scene, layout, t))
                yield frame, 60
        elif has_sliding_window(scene.trace.architecture, step.step_key):
            for t in np.linspace(0.04, 0.96, PULSE_FRAMES):
                shapes = draw_network(scene, layout, fraction=t)
                figure = create_figure(main_figure.width, main_figure.height, theme, shapes)
                yield _composite_figures([(figure, 0, 0, 1), (card_figure, 0, layout.height, 1)]), 250
        yield static_frame, 1300


def render_training_frames(context: ExportContext, on_progress: ProgressCallback) -> Iterator[Frame]:
    checkpoints, theme = context.history.checkpoints, context.theme
    checkpoint_indices = np.unique(
        np.linspace(0, len(checkpoints) - 1, MAX_TRAINING_FRAMES).round().astype(int)
    ).tolist()
    for k in checkpoint_indices:
        on_progress(k / len(checkpoints))
        checkpoint = checkpoints[k]
        example = min(context.example, len(checkpoint.project.data) - 1)
        checkpoint_context = ExportContext(
            checkpoint.project,
            theme,
            example,
            history=context.history,
            is_log_scale=context.is_log_scale,
            plane_columns=context.plane_columns,
            notation=context.notation,
        )
        scene, layout = compute_diagram_layout(checkpoint_context)
        caption = (
            _("iteration {count:,}").format(count=checkpoint.iteration)
            + f"   {context.notation.format_text(Quantity.COST)} = {format_cost(checkpoint.J)}"
        )
        label = Text(layout.width - 10, layout.height - 12, caption, theme.text_color, 12, RIGHT, True)
        main_figure = create_figure(
            layout.width + SIDE_PANEL_WIDTH, layout.height, theme, [*draw_network(scene, layout), label]
        )
        parts = [(main_figure, 0.0, 0.0, 1.0)]
        top = bottom_margin = layout.height // 4
        if has_boundary_plot(checkpoint.project.data):
            top, bottom_margin = min(SIDE_PANEL_WIDTH, layout.height - 170), 0
            parts.append(
                (
                    build_boundary_figure(checkpoint_context),
                    layout.width + (SIDE_PANEL_WIDTH - top) / 2,
                    0,
                    top / 450,
                )
            )
        plot = build_cost_figure(
            checkpoint_context,
            (checkpoint.iteration, checkpoint.J),
            SIDE_PANEL_WIDTH,
            layout.height - top - bottom_margin,
        )
        yield (
            _composite_figures([*parts, (plot, layout.width, top, 1)]),
            2000 if k == checkpoint_indices[-1] else 90,
        )


def _build_delta_frame(pixels: Array, previous_pixels: Array | None) -> Image.Image:
    """Return a palette frame that is transparent where `pixels` equals `previous_pixels`.

    This reduces the file size and prevents flicker from quantization.
    """
    changed_mask = np.ones(pixels.shape, bool) if previous_pixels is None else pixels != previous_pixels
    changed_mask[0, 0] = True  # quantization needs at least one pixel
    colors, color_indices = np.unique(pixels[changed_mask], return_inverse=True)
    color_image = Image.frombytes("RGB", (len(colors), 1), colors.astype("<u4").tobytes(), "raw", "BGRX")
    quantized = color_image.quantize(TRANSPARENT_INDEX - EXACT_COLOR_COUNT, Image.Quantize.MAXCOVERAGE)
    palette_indices, palette = (
        np.array(quantized)[0],
        (quantized.getpalette() or [])[: 3 * (TRANSPARENT_INDEX - EXACT_COLOR_COUNT)],
    )
    for k in np.argsort(-np.bincount(color_indices))[
        :EXACT_COLOR_COUNT
    ]:  # keep the most frequent colours exact
        palette_indices[k] = len(palette) // 3
        palette += list(int(colors[k]).to_bytes(4)[1:])
    indices = np.full(pixels.shape, TRANSPARENT_INDEX, np.uint8)
    indices[changed_mask] = palette_indices[color_indices]
    frame = Image.fromarray(indices)
    frame.putpalette(palette + [0] * (768 - len(palette)))
    return frame


def encode_gif(frames: Iterator[Frame]) -> bytes:
    """Encode `frames` one at a time, as they are rendered."""
    ensure_qt()
    chunks, previous_pixels = [], None
    for image, duration_ms in frames:
        pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), image.width()).copy()
        frame = _build_delta_frame(pixels, previous_pixels)
        if previous_pixels is None:
            chunks += GifImagePlugin.getheader(frame, info={"loop": 0})[0]
        chunks += GifImagePlugin.getdata(
            frame, duration=duration_ms, disposal=1, include_color_table=True, transparency=TRANSPARENT_INDEX
        )
        previous_pixels = pixels
    return b"".join([*chunks, b";"])
