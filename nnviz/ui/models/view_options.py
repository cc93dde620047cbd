"""Options that control what the window displays. They are neither saved in the project nor undoable."""

from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from nnviz.arrays import Array
from nnviz.datasets.pixel_selection import PixelSelection
from nnviz.figures.theme import LIGHT, Theme
from nnviz.i18n import N_
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import THETA, Notation, set_notation
from nnviz.project.project import Project
from nnviz.steps.derivation.options import DerivationOptions
from nnviz.ui.models.document import Document
from nnviz.ui.models.state import State

QUANTITIES = {
    "Θ": N_("@weight, the weights"),
    "Δ": N_("@accumulator, the sums"),
    "D": N_("@gradient, the gradient"),
    "change": N_("The last change"),
}


MIN_DEEP_LAYER_COUNT = 7  # L


def list_subject_panes(project: Project) -> frozenset[str]:
    """Return the optional panes that open together with `project`.

    The histograms open where the initializer is the subject: in a deep network that has a chosen one.
    """
    network = project.network
    is_deep = network.L >= MIN_DEEP_LAYER_COUNT and network.architecture.is_dense
    return frozenset({"histograms"} if is_deep and project.settings.init != "random" else ())


class RowFilter(NamedTuple):
    description: str
    row_indices: Array


class ViewOptions(QObject):
    """Resets the options that refer to the project when `document` replaces it."""

    theme_changed = Signal()
    notation_changed = Signal()
    panes_changed = Signal()
    pane_requested = Signal(str)  # carries the name of the pane whose tab is to become current
    maximized_pane_changed = Signal()
    presentation_changed = Signal()
    log_scale_changed = Signal()
    symbols_changed = Signal()
    quantity_changed = Signal()
    derivation_changed = Signal()
    row_filter_changed = Signal()
    pixel_selection_changed = Signal()
    glossary_key_changed = Signal()
    plane_columns_changed = Signal()
    landscape_weights_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._theme = LIGHT
        self._notation = THETA
        self._panes: frozenset[str] = frozenset()
        self._subject_panes: frozenset[str] = frozenset()  # enabled only because of the open project
        self._maximized_pane: str | None = None
        self._pane_override: frozenset[str] | None = None
        self._allowed_panes: frozenset[str] | None = None
        self._is_presenting = self._is_log_scale = False
        self._has_symbols = False
        self._quantity = "Θ"
        self._derivation = DerivationOptions()
        self._row_filter: RowFilter | None = None
        self._pixel_selection, self._glossary_key = PixelSelection(), ""
        self._plane_columns: tuple[int, ...] = ()
        self._landscape_weights: tuple[Weight, Weight] | None = None
        document.state_changed.connect(self._on_state_changed)

    @property
    def theme(self) -> Theme:
        return self._theme

    @property
    def notation(self) -> Notation:
        return self._notation

    @property
    def panes(self) -> frozenset[str]:
        """The names of the enabled panels."""
        if self._allowed_panes is not None:
            return self._allowed_panes
        return self._panes if self._pane_override is None else self._pane_override

    @property
    def window_panes(self) -> frozenset[str]:
        """The value of `panes` without the override of a slide or of presentation mode."""
        return self._panes

    @property
    def maximized_pane(self) -> str | None:
        """The name of the pane that fills the workspace, which can also be "diagram"."""
        return self._maximized_pane

    @property
    def is_presenting(self) -> bool:
        return self._is_presenting

    @property
    def is_log_scale(self) -> bool:
        """Whether the plot of J has a logarithmic axis."""
        return self._is_log_scale

    @property
    def has_symbols(self) -> bool:
        """Whether the diagram labels edges with their symbols and layers with their numbers."""
        return self._has_symbols

    @property
    def quantity(self) -> str:
        """The key of QUANTITIES that the tables and edges display."""
        return self._quantity

    @property
    def pixel_selection(self) -> PixelSelection:
        return self._pixel_selection

    @property
    def glossary_key(self) -> str:
        """The key of the glossary entry that the diagram highlights; empty for none."""
        return self._glossary_key

    @property
    def derivation(self) -> DerivationOptions:
        return self._derivation

    @property
    def row_filter(self) -> RowFilter | None:
        """The subset of the examples to list."""
        return self._row_filter

    @property
    def plane_columns(self) -> tuple[int, ...]:
        """The indices of the data columns on the axes of the map; empty for the default."""
        return self._plane_columns

    @property
    def landscape_weights(self) -> tuple[Weight, Weight] | None:
        """The weights selected for the landscape's axes; None if there are none or the network lacks one."""
        weights = self._landscape_weights
        return weights if weights and all(map(self._document.project.has_weight, weights)) else None

    def set_theme(self, theme: Theme) -> None:
        if theme is not self._theme:
            self._theme = theme
            self.theme_changed.emit()

    def set_notation(self, notation: Notation) -> None:
        set_notation(notation)
        if notation is not self._notation:
            self._notation = notation
            self.notation_changed.emit()

    def set_panes(self, panes: frozenset[str]) -> None:
        if panes != self._panes:
            self._panes = panes
            if "glossary" not in panes:
                self._glossary_key = ""
            self.panes_changed.emit()

    def enable_subject_panes(self) -> None:
        """Replace the panes that the previous project enabled by those of the open project."""
        other_panes = self._panes - self._subject_panes
        self._subject_panes = list_subject_panes(self._document.project) - other_panes
        self.set_panes(other_panes | self._subject_panes)

    def set_pane_override(self, panes: frozenset[str] | None) -> None:
        """Enable `panes` instead of `window_panes`, or restore the latter if `panes` is None."""
        if panes != self._pane_override:
            self._pane_override = panes
            self.panes_changed.emit()

    def set_allowed_panes(self, panes: frozenset[str] | None) -> None:
        """Enable exactly `panes`, and ignore `show_pane`, until this is called with None."""
        if panes != self._allowed_panes:
            self._allowed_panes = panes
            self.panes_changed.emit()

    def show_pane(self, name: str, is_visible: bool = True) -> None:
        """Enable the panel `name` and make its tab current, or disable it if `is_visible` is false."""
        if self._allowed_panes is not None:
            return
        set_panes = self.set_panes if self._pane_override is None else self.set_pane_override
        set_panes(self.panes | {name} if is_visible else self.panes - {name})
        if is_visible:
            self.pane_requested.emit(name)

    def set_maximized_pane(self, name: str | None) -> None:
        if name != self._maximized_pane:
            self._maximized_pane = name
            self.maximized_pane_changed.emit()

    def toggle_maximized_pane(self, name: str) -> None:
        """Maximize the pane `name`, or restore the layout if any pane is maximized."""
        self.set_maximized_pane(None if self._maximized_pane else name)

    def set_presenting(self, is_presenting: bool) -> None:
        if is_presenting != self._is_presenting:
            self._is_presenting = is_presenting
            self.presentation_changed.emit()

    def set_log_scale(self, is_log_scale: bool) -> None:
        if is_log_scale != self._is_log_scale:
            self._is_log_scale = is_log_scale
            self.log_scale_changed.emit()

    def set_symbols(self, has_symbols: bool) -> None:
        if has_symbols != self._has_symbols:
            self._has_symbols = has_symbols
            self.symbols_changed.emit()

    def set_quantity(self, quantity: str) -> None:
        if quantity not in QUANTITIES:
            raise ValueError(f"quantity must be one of {list(QUANTITIES)}, got {quantity!r}.")
        if quantity != self._quantity:
            self._quantity = quantity
            self.quantity_changed.emit()

    def set_pixel_selection(self, pixel_selection: PixelSelection) -> None:
        if pixel_selection != self._pixel_selection:
            self._pixel_selection = pixel_selection
            self.pixel_selection_changed.emit()

    def set_glossary_key(self, key: str) -> None:
        if key != self._glossary_key:
            self._glossary_key = key
            self.glossary_key_changed.emit()

    def set_derivation(self, options: DerivationOptions) -> None:
        if options != self._derivation:
            self._derivation = options
            self.derivation_changed.emit()

    def set_row_filter(self, row_filter: RowFilter | None) -> None:
        if row_filter is not self._row_filter:
            self._row_filter = row_filter
            self.row_filter_changed.emit()

    def set_plane_columns(self, columns: tuple[int, ...]) -> None:
        if columns != self._plane_columns:
            self._plane_columns = columns
            self.plane_columns_changed.emit()

    def set_landscape_weights(self, weights: tuple[Weight, Weight] | None) -> None:
        if weights != self._landscape_weights:
            self._landscape_weights = weights
            self.landscape_weights_changed.emit()

    def _on_state_changed(self, previous_state: State) -> None:
        state = self._document.state
        if state.project.data is not previous_state.project.data:
            self.set_row_filter(None)
        if state.origin is not previous_state.origin:
            self.enable_subject_panes()
            self.set_plane_columns(())
            self.set_pixel_selection(PixelSelection())
            self.set_glossary_key("")
            self.set_quantity("Θ")
