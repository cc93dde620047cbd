"""The diagram of any network: neurons and edges if it is dense, and otherwise layers."""

from nnviz.figures.diagram import composition as neuron_diagram
from nnviz.figures.diagram.layout import Layout
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers import composition as layer_diagram
from nnviz.figures.layers import layout as layer_layout
from nnviz.figures.layers.focus import select_detail
from nnviz.figures.layers.layout import LayerLayout
from nnviz.figures.shapes import Shape
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.project import Project

type DiagramLayout = Layout | LayerLayout


def compute_page_scale(project: Project, width: float, height: float) -> float:
    if project.network.architecture.is_dense:
        return neuron_diagram.compute_page_scale(project.network.sizes, width, height)
    return layer_layout.compute_page_scale(layer_diagram.list_shapes(project), width, height)


def compute_layout(
    scene: Scene, width: float, height: float, element: Unit | Weight | None = None
) -> DiagramLayout:
    """Return the layout in which `element` is visible."""
    if scene.trace.architecture.is_dense:
        return scene.compute_layout(width, height, element)
    return layer_diagram.compute_layout(scene.project, width, height, element)


def draw_network(
    scene: Scene, layout: DiagramLayout, element: Unit | Weight | None = None, fraction: float | None = None
) -> list[Shape]:
    """Draw the diagram with `element` highlighted. `fraction` is the progress of a step's sliding window."""
    if isinstance(layout, Layout):
        highlight = neuron_diagram.draw_highlight(scene, layout, element) if element else ()
        return [*neuron_diagram.draw_diagram(scene, layout), *highlight]
    detail = select_detail(scene, element, None, fraction)
    return [
        *layer_diagram.draw_layers(scene, layout),
        *(layer_diagram.draw_pending_positions(scene, layout, detail) if fraction is not None else ()),
        *layer_diagram.draw_receptive_field(scene, layout, detail),
        layer_diagram.build_detail_group(scene, detail, layout.detail_rect),
    ]
