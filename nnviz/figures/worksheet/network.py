"""The diagram of an exercise: its given weights and inputs, and no computed value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nnviz.exercises.variant import Variant
from nnviz.figures.diagram import edges, labels, neurons
from nnviz.figures.diagram.composition import draw_layer_titles
from nnviz.figures.diagram.layout import BOTTOM_MARGIN, TOP_MARGIN
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import Shape
from nnviz.figures.theme import Theme
from nnviz.nn.parameters import Unit
from nnviz.steps.step import Trace

UNIT_SPACING, MAX_UNITS_HEIGHT = 72, 350


@dataclass(frozen=True, eq=False)
class _BlankScene(Scene):
    """Shows the inputs only if there is one example, and no caption that names a unit's function."""

    def has_activation(self, unit: Unit) -> bool:
        return unit.j == 0 or (unit.l == 1 and len(self.project.data) == 1)

    @cached_property
    def has_gates(self) -> bool:
        return False

    @cached_property
    def identical_units(self) -> dict[Unit, int]:
        return {}


def draw_blank_network(variant: Variant, width: float, theme: Theme) -> tuple[list[Shape], int]:
    """Return the shapes of the network of `variant`, and their height. Unknown weights have no label."""
    project = variant.project
    assert project
    weights = None if variant.has_weights else np.zeros_like(project.network.weights)
    scene = _BlankScene(Trace.from_row(project, 0), theme, values=weights)
    unit_count = max(project.network.sizes) + (not scene.notation.has_bias_vector)
    spacing = UNIT_SPACING + 26 * scene.notation.has_bias_vector  # a bias label is above its unit
    height = TOP_MARGIN + min(spacing * unit_count, MAX_UNITS_HEIGHT)
    layout = scene.compute_layout(width, height + BOTTOM_MARGIN)
    shapes: list[Shape] = []
    for l, layer_edges in layout.edges.items():
        values = scene.edge_values[l][layer_edges.j - 1, layer_edges.i]
        shapes += edges.draw_edges(scene, layout, l, values, np.zeros(len(values), bool))
    shapes += neurons.draw_units(scene, layout)
    shapes += labels.draw_labels(scene, layout) if variant.has_weights else ()
    return [*shapes, *draw_layer_titles(layout, theme, scene.notation, None)], height
