from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import nnviz
from nnviz.figures.diagram.composition import compute_page_scale, draw_diagram
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import Box, Circle, Line, Math, Text, flatten_shapes
from nnviz.figures.theme import LIGHT, to_rgb
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.presets import PRESETS, create_truth_table
from nnviz.steps.sequence import GRANULARITIES, StepSequence
from nnviz.steps.step import StepKey, Trace

CANVAS_SIZES = [(500, 400), (724, 434), (1050, 700)]  # beside a large map and without, at 1366×768; 1920×1080


def draw_scene(scene, width=724, height=434):
    scale = compute_page_scale(scene.project.network.sizes, width, height)
    layout = scene.compute_layout(width / scale, height / scale)
    return layout, list(flatten_shapes(draw_diagram(scene, layout)[-2:]))


def find_overlapping_texts(shapes):
    """Return the pairs of texts that overlap. A text on a badge has the bounds of the badge."""
    texts, bounds = [], []
    for previous, shape in pairwise([None, *shapes]):
        if not isinstance(shape, Text | Math):
            continue
        texts.append(shape)
        if isinstance(previous, Box) and previous.rect.with_margin(-2).contains(shape.x, shape.y):
            x, y, w, h = previous.rect
            bounds.append((x, y, x + w, y + h))
            continue
        if isinstance(shape, Math):
            width = typeset_formula(shape.markup, shape.size).width
        else:
            width = min(measure_text_width(shape.text, shape.size, shape.is_bold), shape.max_width or np.inf)
        left = shape.x - shape.align * width
        bounds.append((left, shape.y - shape.size / 2, left + width, shape.y + shape.size / 2))
    starts, ends = np.hsplit(np.array(bounds), 2)
    overlap_mask = ((starts[:, None] < ends) & (starts < ends[:, None])).all(axis=2)
    return [(texts[first][:3], texts[second][:3]) for first, second in np.argwhere(np.triu(overlap_mask, 1))]


@pytest.mark.parametrize("name", [name for name in PRESETS if nnviz.load(name).network.architecture.is_dense])
def test_labels_do_not_overlap_at_any_step(qapp, name):
    project = nnviz.load(name)
    sequence = StepSequence(project)
    trace = sequence.get_trace(0)
    sequences = [StepSequence(project, granularity) for granularity in GRANULARITIES]
    keys = dict.fromkeys(key for entry in sequences for key in (*entry.example_keys, *entry.final_keys))
    scenes = [Scene(trace, LIGHT, key) for key in (None, *keys)]
    scenes += [
        Scene(trace, LIGHT, sequence.example_keys[-1], has_symbols=True),
        Scene(trace, LIGHT, sequence.example_keys[-1], "D", project.network.weights * -1e-6),
    ]
    for scene in scenes:
        for size in CANVAS_SIZES:
            assert find_overlapping_texts(draw_scene(scene, *size)[1]) == [], (scene.step_key, size)


@pytest.mark.parametrize("name", ["xnor", "course-3-3-1", "mazur", "moons"])
def test_every_delta_and_weight_label_is_drawn(qapp, name):
    trace = Trace.from_row(nnviz.load(name), 0)
    _layout, shapes = draw_scene(Scene(trace, LIGHT, StepKey(StepKind.ACCUMULATION, 1)))
    badge_count = sum(
        isinstance(shape, Text) and shape.color == LIGHT.surface and shape.max_width == 172
        for shape in shapes
    )
    assert badge_count == sum(trace.project.network.sizes[1:])
    layout, shapes = draw_scene(Scene(trace, LIGHT))
    assert {y for _x, y in layout.labels.values()} <= {shape.y for shape in shapes if isinstance(shape, Text)}


@pytest.mark.parametrize(
    ("step_key", "expected_weights", "expected_units"),
    [
        (StepKey(StepKind.WEIGHTED_INPUT, 2, 2), {(1, 2, 0), (1, 2, 1), (1, 2, 2)}, {(1, 1), (1, 2), (2, 2)}),
        (StepKey(StepKind.ACTIVATION, 2), set(), {(2, 1), (2, 2)}),
        (StepKey(StepKind.WEIGHTED_DELTA, 2, 1), {(2, 1, 1)}, {(2, 1), (3, 1)}),
        (StepKey(StepKind.UPDATE, 2), {(2, 1, 0), (2, 1, 1), (2, 1, 2)}, {(2, 1), (2, 2), (3, 1)}),
    ],
)
def test_step_dims_unused_edges_and_units(qapp, step_key, expected_weights, expected_units):
    scene = Scene(Trace.from_row(nnviz.load("xnor"), 3), LIGHT, step_key)
    layout = scene.compute_layout(724, 434)
    shapes = list(flatten_shapes(draw_diagram(scene, layout)))
    colors = {shape[:4]: shape.color for shape in shapes if isinstance(shape, Line)}
    colors |= {shape[:2]: shape.stroke for shape in shapes if isinstance(shape, Circle)}

    def is_undimmed(key):
        return to_rgb(colors[key]).min() < 185

    weights = [Weight(l, j, i) for l, j in ((1, 1), (1, 2), (2, 1)) for i in range(3)]
    units = [Unit(1, 1), Unit(1, 2), Unit(2, 1), Unit(2, 2), Unit(3, 1)]
    assert {weight for weight in weights if is_undimmed(layout.get_endpoints(weight))} == expected_weights
    assert {unit for unit in units if is_undimmed(layout.get_unit_center(unit))} == expected_units


@pytest.mark.parametrize(("targets", "expected_count"), [("00110101", 0), ("00010111", 4)])
def test_undecided_appears_only_for_gate_targets(qapp, targets, expected_count):
    project = replace(nnviz.load("course-3-3-1"), data=create_truth_table(targets))
    _layout, shapes = draw_scene(Scene(Trace.from_row(project, 0), LIGHT))
    assert [shape.text for shape in shapes if isinstance(shape, Text)].count("undecided") == expected_count
