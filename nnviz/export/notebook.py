"""The diagram that a notebook displays for a network."""

from nnviz.figures.display import check_libraries
from nnviz.nn.network import Network
from nnviz.pairing import create_project_from_arrays
from nnviz.project.project import Project
from nnviz.workers.process import call_in_child_process


def render_network_svg(network: Network) -> str:
    """Render in a child process: an offscreen QApplication here would prevent opening the window later."""
    return str(call_in_child_process(_render_project_svg, create_project_from_arrays(network)))


def _render_project_svg(project: Project) -> str:
    check_libraries()
    from nnviz.export import images
    from nnviz.export.context import ExportContext

    images.ensure_qt()
    figure = images.build_diagram_figure(ExportContext(project, example=project.data.default_example_index))
    return images.encode_figure(figure, ".svg").decode()
