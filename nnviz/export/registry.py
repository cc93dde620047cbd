"""The export types, their file suffixes, and the dispatch to their writers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nnviz.datasets.scaling import Scaling
from nnviz.errors import InputError
from nnviz.export.context import ExportContext, ProgressCallback
from nnviz.export.history import format_history_csv
from nnviz.figures.shapes import Box, Rect
from nnviz.figures.theme import LIGHT
from nnviz.i18n import N_, _
from nnviz.io.atomic import atomic_write
from nnviz.nn.network import Network
from nnviz.notation.notations import use_notation

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
_HANDOUT_FORMATS = {".tex": "latex", ".md": "markdown", ".txt": "text"}


type Renderer = Callable[[ExportContext, str, ProgressCallback], str | bytes]


class ExportType(NamedTuple):
    """`render` takes the context, the file's suffix and a progress callback."""

    title: str
    suffixes: tuple[str, ...]
    render: Renderer
    needs_history: bool = False  # shows a training run
    is_model: bool = False  # holds the weights
    is_predictor: bool = False  # is meant to predict, so untrained weights are an error
    needs_dense: bool = False  # explains dense layers only

    def supports_network(self, network: Network) -> bool:
        return network.architecture.is_dense or not self.needs_dense

    def render_bytes(
        self, context: ExportContext, suffix: str, on_progress: ProgressCallback = lambda fraction: None
    ) -> bytes:
        if not self.supports_network(context.project.network):
            raise InputError(
                _(
                    "“{title}” explains dense layers only, and this network has others. "
                    "Export the diagram instead."
                ).format(title=_(self.title))
            )
        content = self.render(context, suffix, on_progress)
        return content.encode() if isinstance(content, str) else content


# The renderers import their modules when called, so that a menu can list the exports without loading them.
def _render_diagram(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str | bytes:
    from nnviz.export import images

    if suffix in _IMAGE_SUFFIXES:
        return images.render_figure(images.build_diagram_figure, context, suffix)
    from nnviz.export.tikz import generate_tikz_document
    from nnviz.figures.network_figure import draw_network

    images.ensure_qt()
    scene, layout = images.compute_diagram_layout(context)
    background = Box(Rect(0, 0, layout.width, layout.height), context.theme.surface)
    return generate_tikz_document([background] * (context.theme != LIGHT) + draw_network(scene, layout))


def _render_step(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.images import build_step_figure, render_figure

    return render_figure(build_step_figure, context, suffix)


def _render_cost(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.images import build_cost_figure, render_figure

    return render_figure(build_cost_figure, context, suffix)


def _render_boundary(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.images import build_boundary_figure, render_figure

    return render_figure(build_boundary_figure, context, suffix)


def _render_slides(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.slides import render_slides

    return render_slides(context, on_progress)


def _render_shares(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import explanations, images

    return images.render_figure(explanations.build_cost_breakdown_figure, context, suffix)


def _render_pixels(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import explanations, images

    return images.render_figure(explanations.build_pixel_figure, context, suffix)


def _render_saliency(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import explanations, images

    return images.render_figure(explanations.build_saliency_figure, context, suffix)


def _render_glossary(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import explanations, images

    return images.render_figure(explanations.build_glossary_figure, context, suffix)


def _render_neuron(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import explanations, images

    return images.render_figure(explanations.build_neuron_figure, context, suffix)


def _render_histograms(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export import images, training_figures

    return images.render_figure(training_figures.build_histogram_figure, context, suffix)


def _render_learning_curves(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.analysis.learning_curves import compute_learning_curves
    from nnviz.export import images, training_figures

    curves = compute_learning_curves(context.project, on_progress)
    return images.render_figure(
        partial(training_figures.build_learning_curve_figure, curves), context, suffix
    )


def _render_chain_rule(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.derivation import build_chain_rule_page
    from nnviz.export.images import render_figure

    return render_figure(build_chain_rule_page, context, suffix)


def _render_neuron_graph(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.derivation import build_neuron_graph_page
    from nnviz.export.images import render_figure

    return render_figure(build_neuron_graph_page, context, suffix)


def _render_vectorized(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.derivation import build_vectorized_page
    from nnviz.export.images import render_figure

    return render_figure(build_vectorized_page, context, suffix)


def _render_passes(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.animation import encode_gif, render_pass_frames

    return encode_gif(render_pass_frames(context, on_progress))


def _render_training(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.export.animation import encode_gif, render_training_frames

    return encode_gif(render_training_frames(context, on_progress))


def _render_history(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str:
    return format_history_csv(context.history, "r2" if context.project.data.task == "values" else "accuracy")


def _render_script(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str:
    from nnviz.export.scripts.generation import generate_script

    return generate_script(context.project, "octave" if suffix == ".m" else "numpy")


def _render_torch_script(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str:
    from nnviz.export.scripts.generation import generate_script

    return generate_script(context.project, "torch")


def _render_weights(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str | bytes:
    from nnviz.export.weights import encode_weights, format_weights_latex

    if suffix == ".tex":
        return format_weights_latex(
            context.project.network, Scaling.from_dataset(context.project.data), context.notation
        )
    return encode_weights(context.project, "mat" if suffix == ".mat" else "npz")


def _render_onnx(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> bytes:
    from nnviz.io.models.onnx_writer import encode_onnx

    return encode_onnx(context.project)


def _render_handout(context: ExportContext, suffix: str, on_progress: ProgressCallback) -> str:
    from nnviz.export.handout import format_worked_example
    from nnviz.steps.sequence import StepSequence

    return format_worked_example(
        StepSequence(context.project), _HANDOUT_FORMATS[suffix], notation=context.notation
    )


# Without an export key, the first entry that supports the suffix is selected.
EXPORTS = {
    "diagram": ExportType(N_("Diagram"), (*_IMAGE_SUFFIXES, ".tex", ".tikz"), _render_diagram),
    "step": ExportType(N_("Present step"), _IMAGE_SUFFIXES, _render_step),
    "cost": ExportType(N_("Plot of @cost"), _IMAGE_SUFFIXES, _render_cost, needs_history=True),
    "boundary": ExportType(N_("Decision boundary"), _IMAGE_SUFFIXES, _render_boundary),
    "slides": ExportType(N_("Scenes as slides"), (".pdf",), _render_slides),
    "shares": ExportType(N_("Cost of each example"), _IMAGE_SUFFIXES, _render_shares),
    "pixels": ExportType(N_("What a computer sees"), _IMAGE_SUFFIXES, _render_pixels),
    "saliency": ExportType(N_("Saliency and perturbation"), _IMAGE_SUFFIXES, _render_saliency),
    "glossary": ExportType(N_("Glossary"), _IMAGE_SUFFIXES, _render_glossary, needs_dense=True),
    "neuron": ExportType(N_("Biological neuron"), _IMAGE_SUFFIXES, _render_neuron, needs_dense=True),
    "histograms": ExportType(N_("Histograms of each layer"), _IMAGE_SUFFIXES, _render_histograms),
    "curves": ExportType(N_("Bias and variance"), _IMAGE_SUFFIXES, _render_learning_curves),
    "chain": ExportType(N_("Chain rule"), _IMAGE_SUFFIXES, _render_chain_rule, needs_dense=True),
    "graph": ExportType(N_("Computation graph"), _IMAGE_SUFFIXES, _render_neuron_graph, needs_dense=True),
    "batch": ExportType(N_("Batch as matrices"), _IMAGE_SUFFIXES, _render_vectorized, needs_dense=True),
    "pass": ExportType(N_("Both passes, animated"), (".gif",), _render_passes),
    "training": ExportType(N_("Training run, animated"), (".gif",), _render_training, needs_history=True),
    "handout": ExportType(N_("Handout of one iteration"), tuple(_HANDOUT_FORMATS), _render_handout),
    "history": ExportType(N_("Training history"), (".csv",), _render_history, needs_history=True),
    "code": ExportType(
        N_("Script for numpy or Octave"), (".py", ".m"), _render_script, is_model=True, is_predictor=True
    ),
    "torch": ExportType(
        N_("Script for PyTorch"), (".py",), _render_torch_script, is_model=True, is_predictor=True
    ),
    "onnx": ExportType(N_("Model as ONNX"), (".onnx",), _render_onnx, is_model=True),
    "weights": ExportType(N_("Weights"), (".mat", ".npz", ".tex"), _render_weights, is_model=True),
}


def select_export(path: Path, export_key: str | None = None) -> str:
    """Return the key in `EXPORTS` that the suffix of `path` and `export_key` select."""
    suffix = path.suffix.lower()
    candidates = {name: export_type for name, export_type in EXPORTS.items() if export_key in (None, name)}
    export_key = next(
        (name for name, export_type in candidates.items() if suffix in export_type.suffixes), None
    )
    if export_key is None:
        suffixes = ", ".join(
            dict.fromkeys(suffix for export_type in candidates.values() for suffix in export_type.suffixes)
        )
        raise InputError(
            _("The name “{name}” does not say what to write. End it with one of: {suffixes}.").format(
                name=path.name, suffixes=suffixes
            )
        )
    return export_key


def write_export(
    context: ExportContext,
    path: Path,
    export_key: str | None = None,
    on_progress: ProgressCallback = lambda done: None,
) -> None:
    """Write an export to `path`. One that needs a history trains first if `context.history` is empty."""
    export_type = EXPORTS[select_export(path, export_key)]
    start = 0.5 if export_type.needs_history else 0.0  # the fraction of the progress that training takes
    if export_type.needs_history:
        context = context.with_training_history(lambda fraction: on_progress(start * fraction))
    with use_notation(context.notation):
        content = export_type.render_bytes(
            context, path.suffix.lower(), lambda fraction: on_progress(start + (1 - start) * fraction)
        )
    with atomic_write(path) as file:
        file.write(content)
