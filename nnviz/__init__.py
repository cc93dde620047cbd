"""Interactive visualization of neural networks: the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnviz.errors import InputError
from nnviz.nn.construction import create_network
from nnviz.nn.network import Network, register_svg_renderer
from nnviz.nn.training import train

if TYPE_CHECKING:
    from nnviz.code_check.api import check
    from nnviz.io.models.frameworks import from_keras, from_sklearn, from_torch
    from nnviz.loading import load
    from nnviz.ui.application import show

__all__ = [
    "InputError",
    "Network",
    "check",
    "create_network",
    "from_keras",
    "from_sklearn",
    "from_torch",
    "load",
    "show",
    "train",
]

# The module of each lazily imported name. Deferring them keeps `import nnviz` nearly as fast as numpy.
_LAZY_MODULES = {
    "check": "code_check.api",
    "from_keras": "io.models.frameworks",
    "from_sklearn": "io.models.frameworks",
    "from_torch": "io.models.frameworks",
    "load": "loading",
    "show": "ui.application",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'nnviz' has no attribute {name!r}")
    return getattr(import_module(f"nnviz.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _render_svg(network: Network) -> str:
    from nnviz.export.notebook import render_network_svg

    return render_network_svg(network)


register_svg_renderer(_render_svg)
