"""Every panel that can be shown and hidden. The cards, the View menu and the defaults derive from it."""

from nnviz.i18n import N_
from nnviz.ui.panel import CardPosition, PanelSpec
from nnviz.ui.panels.bias_variance import BiasVariancePane
from nnviz.ui.panels.check import GradientCheckPane
from nnviz.ui.panels.code.pane import CodePane
from nnviz.ui.panels.cost_breakdown import CostBreakdownPane
from nnviz.ui.panels.curves import CostPane, GradientNormPane, ScorePane
from nnviz.ui.panels.derivation.chain_rule import ChainRulePane
from nnviz.ui.panels.derivation.computation_graph import ComputationGraphPane
from nnviz.ui.panels.derivation.vectorized import VectorizedPane
from nnviz.ui.panels.draw import DrawPane
from nnviz.ui.panels.examples.pane import ExamplesPane
from nnviz.ui.panels.gallery import GalleryPane
from nnviz.ui.panels.glossary import GlossaryPane
from nnviz.ui.panels.histograms import HistogramPane
from nnviz.ui.panels.homework import HomeworkPane
from nnviz.ui.panels.landscape import LandscapePane
from nnviz.ui.panels.maps import HiddenLayerPane, MapPane
from nnviz.ui.panels.neuron_analogy import NeuronAnalogyPane
from nnviz.ui.panels.pixels import PixelsPane
from nnviz.ui.panels.results import ConfusionMatrixPane
from nnviz.ui.panels.saliency import SaliencyPane
from nnviz.ui.panels.weights.pane import WeightsPane

_EXPLANATIONS, _ANALYSIS = N_("Explanations"), N_("Analysis")

# The order is that of the tabs in a card, and of the menu items.
PANELS = (
    PanelSpec(
        "more",
        N_("More settings"),
        is_default=False,
        menu_text=N_("More settings"),
        shortcuts=("Ctrl+Shift+M",),
    ),
    PanelSpec("step", N_("The present step")),
    PanelSpec("examples", N_("Examples"), ExamplesPane, CardPosition.TOP_LEFT),
    PanelSpec("gallery", N_("Gallery"), GalleryPane, CardPosition.TOP_LEFT),
    PanelSpec("results", N_("Results"), ConfusionMatrixPane, CardPosition.TOP_LEFT),
    PanelSpec(
        "neuron",
        N_("Neuron"),
        NeuronAnalogyPane,
        CardPosition.TOP_LEFT,
        is_default=False,
        menu_text=N_("Biological neuron"),
        submenu=_EXPLANATIONS,
    ),
    PanelSpec("map", N_("Map"), MapPane, CardPosition.BOTTOM_LEFT),
    PanelSpec("hidden", N_("Hidden layer"), HiddenLayerPane, CardPosition.BOTTOM_LEFT),
    PanelSpec("draw", N_("Draw"), DrawPane, CardPosition.BOTTOM_LEFT),
    PanelSpec(
        "histograms",
        N_("Histograms"),
        HistogramPane,
        CardPosition.TOP_RIGHT,
        is_default=False,
        menu_text=N_("Histograms of each layer"),
        submenu=_ANALYSIS,
    ),
    PanelSpec(
        "saliency",
        N_("Saliency"),
        SaliencyPane,
        CardPosition.BOTTOM_LEFT,
        is_default=False,
        menu_text=N_("Saliency and perturbation"),
        submenu=_ANALYSIS,
    ),
    PanelSpec("weights", N_("Weights"), WeightsPane, CardPosition.TOP_RIGHT),
    PanelSpec("check", N_("Gradient check"), GradientCheckPane, CardPosition.TOP_RIGHT, is_default=False),
    PanelSpec("homework", N_("Homework"), HomeworkPane, CardPosition.TOP_RIGHT, is_default=False),
    PanelSpec("code", N_("Homework code"), CodePane, CardPosition.CENTER, is_default=False),
    PanelSpec(
        "landscape",
        N_("Landscape"),
        LandscapePane,
        CardPosition.TOP_RIGHT,
        is_default=False,
        menu_text=N_("Landscape of @cost"),
        submenu=_ANALYSIS,
    ),
    *(
        PanelSpec(
            name, title, pane_class, CardPosition.CENTER, is_default=False, menu_text=title, submenu=submenu
        )
        for name, title, pane_class, submenu in (
            ("chain", N_("Chain rule"), ChainRulePane, _EXPLANATIONS),
            ("graph", N_("Computation graph"), ComputationGraphPane, _EXPLANATIONS),
            ("batch", N_("Batch as matrices"), VectorizedPane, _EXPLANATIONS),
            ("bias_variance", N_("Bias and variance"), BiasVariancePane, _ANALYSIS),
        )
    ),
    PanelSpec(
        "glossary",
        N_("Glossary"),
        GlossaryPane,
        CardPosition.TOP_RIGHT,
        is_default=False,
        menu_text=N_("Glossary of symbols"),
        submenu=_EXPLANATIONS,
    ),
    PanelSpec(
        "shares",
        N_("Cost of each example"),
        CostBreakdownPane,
        CardPosition.CENTER,
        is_default=False,
        menu_text=N_("Cost of each example"),
        submenu=_EXPLANATIONS,
    ),
    PanelSpec(
        "pixels",
        N_("What a computer sees"),
        PixelsPane,
        CardPosition.CENTER,
        is_default=False,
        menu_text=N_("What a computer sees"),
        submenu=_EXPLANATIONS,
    ),
    PanelSpec("cost", N_("Cost @cost"), CostPane, CardPosition.BOTTOM_RIGHT),
    PanelSpec("score", N_("Accuracy"), ScorePane, CardPosition.BOTTOM_RIGHT),
    PanelSpec("gradients", N_("Gradients"), GradientNormPane, CardPosition.BOTTOM_RIGHT),
)


def get_default_panes() -> frozenset[str]:
    return frozenset(spec.name for spec in PANELS if spec.is_default)
