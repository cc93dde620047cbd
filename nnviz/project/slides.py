"""A slide: a project and its view state, which the window calls a scene."""

from dataclasses import dataclass, field, replace

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.pixel_selection import PixelSelection
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.history import History
from nnviz.project.perturbation import Perturbation
from nnviz.project.project import Project

MAX_SLIDE_COUNT, MAX_CAPTION_LENGTH = 200, 200
MAX_CHECKPOINT_COUNT, MAX_CHECKPOINT_WEIGHTS = 40, 120_000  # of one slide's history


@dataclass(frozen=True, eq=False)
class Slide:
    caption: str
    project: Project  # before the weight update, if `step_index` is at or after it
    panes: frozenset[str] = frozenset({"step"})
    example_row: int = 0
    probe: Array | None = None  # a raw input without a target; it overrides `example_row`
    element: Unit | Weight | None = None
    granularity: str = "layer"
    step_index: int | None = (
        None  # a stored index of the StepSequence; None displays the complete forward pass
    )
    quantity: str = "Θ"
    plane_columns: tuple[int, ...] = ()
    is_log_scale: bool = False
    iteration: int = 0
    history: History = field(default_factory=History)
    previous_weights: Array | None = None  # the weights before they last changed
    has_symbols: bool = False
    maximized_pane: str | None = None
    pixel_selection: PixelSelection = field(default_factory=PixelSelection)
    glossary_key: str = ""
    derivation: tuple[float, int, int, str] | None = None  # the fields of DerivationOptions
    landscape_weights: tuple[Weight, Weight] | None = None  # None selects the default pair
    perturbation: Perturbation | None = None  # that produced `probe`
    key: object = field(default_factory=object)  # shared by the renamed and updated versions; not stored


def subsample_history(history: History, project: Project) -> History:
    """Return `history` with all its costs, and a bounded number of the checkpoints that match `project`.

    A checkpoint matches if it has the same data and architecture. The optimizer state is dropped.
    """
    checkpoints = [
        checkpoint._replace(optimizer_state={})
        for checkpoint in history.checkpoints
        if checkpoint.project.data is project.data
        and checkpoint.project.network.architecture == project.network.architecture
    ]
    max_count = max(2, min(MAX_CHECKPOINT_COUNT, MAX_CHECKPOINT_WEIGHTS // len(project.network.weights)))
    if len(checkpoints) > max_count:
        # Quadratic spacing: denser at the start, where the curves change fastest.
        indices = np.unique(((len(checkpoints) - 1) * np.linspace(0, 1, max_count) ** 2).round().astype(int))
        checkpoints = [checkpoints[index] for index in indices]
    return replace(history, checkpoints=tuple(checkpoints))
