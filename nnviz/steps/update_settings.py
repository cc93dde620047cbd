"""The hyperparameters of one update, as text."""

from nnviz.i18n import _
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project


def describe_update_settings(project: Project, iteration: int) -> str:
    """Return sentences, each after a space, on the βs and on the decayed α after `iteration` passes."""
    settings, optimizer = project.settings, OPTIMIZERS[project.settings.optimizer]
    values = [f"β₁ = {format_number(settings.beta1)}"] * optimizer.has_beta1
    values += [f"β₂ = {format_number(settings.betas.beta2)}"] * bool(optimizer.default_beta2)
    text = f" {', '.join(values)}." if values else ""
    if (alpha := settings.compute_alpha(iteration)) != settings.alpha and not settings.has_line_search:
        scale = get_notation().get_scale(Quantity.LEARNING_RATE, project.data.m, settings)
        text += " " + _("@learning_rate has decayed from {initial} to {current}.").format(
            initial=format_number(settings.alpha * scale), current=format_number(alpha * scale)
        )
    return text
