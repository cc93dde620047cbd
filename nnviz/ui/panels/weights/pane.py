"""One editable table for each Θ⁽ˡ⁾, and a heat map for a wide one."""

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from nnviz.i18n import _
from nnviz.nn.layers import Convolution, Dense
from nnviz.nn.parameters import Weight
from nnviz.notation.grid import ParameterGrid, create_grid
from nnviz.ui.models.view_options import QUANTITIES
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.panels.weights.heat_map import ThetaHeatMap, needs_heat_map
from nnviz.ui.panels.weights.kernels import KernelOverview, KernelTable
from nnviz.ui.panels.weights.normalization import NormalizationTable
from nnviz.ui.panels.weights.table import (
    DEFAULT_COLUMN_WIDTH_PX,
    ROW_HEADER_WIDTH_PX,
    SCROLL_BAR_WIDTH_PX,
    ThetaTable,
)
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_row, set_properties
from nnviz.ui.widgets.table import ROW_HEIGHT_PX, compute_table_scale

TABLE_GAP_PX = 10
MIN_VISIBLE_ROWS, MAX_UNSCROLLED_ROWS = (
    3,
    10,
)  # tables of up to MAX_UNSCROLLED_ROWS rows are shown in full, even if the pane must then scroll


class WeightsPane(Pane):
    refresh_interval, refresh_phase = 12, 3

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self._notation = self.view_options.notation
        options = {key: _(text) for key, text in QUANTITIES.items()}
        self.quantity_combo = KeyedComboBox(
            _("What the tables and the edges show"),
            self.view_options.set_quantity,
            options,
            "quiet",
        )
        self.quantity_combo.setObjectName("quantity")
        self.header_tools.setLayout(create_row(self.quantity_combo))
        self.tables: list[ThetaTable] = []
        self.heat_maps: list[ThetaHeatMap | KernelOverview] = []
        self._table_keys: list[tuple[object, ...]] = []
        self.table_layout = create_column(None, spacing=TABLE_GAP_PX, margins=(3, 2, 3, 2))
        self.scroll_area, page = (
            set_properties(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus),
            set_properties(QWidget(), objectName="page"),
        )
        page.setLayout(self.table_layout)
        self.scroll_area.setWidget(page)
        self.setLayout(create_row(self.scroll_area))
        self._last_selection: object = None
        self.document.state_changed.connect(self._sync_table_shapes)
        self.refresh_view()

    @property
    def _grids(self) -> list[ParameterGrid]:
        architecture = self.document.project.network.architecture
        return [create_grid(self._notation, architecture, l) for l in architecture.sizes.matrix_shapes]

    def _list_table_keys(self) -> list[tuple[object, ...]]:
        """Return a key for each Θ. A table is reused while its key is the same."""
        network, image_shape = self.document.project.network, self.document.project.data.image_shape
        return [
            (l,)
            if isinstance(layer, Dense)
            else (l, type(layer), getattr(layer, "window", None), theta.shape, image_shape)
            for l, theta in network.theta.items()
            for layer in [network.layers[l - 1]]
        ]

    def _sync_table_shapes(self) -> None:
        """Refresh when the shapes of Θ change, even while hidden, so that no table is stale."""
        has_same_shapes = [table.table_model.shape for table in self.tables] == [
            grid.shape for grid in self._grids
        ]
        if not (has_same_shapes and self._table_keys == self._list_table_keys()):
            self.refresh_view()

    def get_dependencies(self) -> tuple[object, ...]:
        session = self.session
        return (
            session.document.project,
            session.view_options.quantity,
            session.scene_model.scene.values,
            self.selection.element,
        )

    def _update_tables(self) -> None:
        network, keys = self.document.project.network, self._list_table_keys()
        while self._table_keys != keys[: len(self._table_keys)]:
            table = self.tables.pop()
            table.table_model.set_shape(0, 0)
            self._table_keys.pop()
            for widget in (self.heat_maps.pop(), table):
                widget.setParent(None)
                widget.deleteLater()
        for l in list(network.theta)[len(self.tables) :]:
            layer = network.layers[l - 1]
            if isinstance(layer, Convolution):
                table = KernelTable(self.session, l)
                self.heat_maps.append(KernelOverview(table))
            else:
                table = (ThetaTable if isinstance(layer, Dense) else NormalizationTable)(self.session, l)
                self.heat_maps.append(ThetaHeatMap(table))
            self.tables.append(table)
            table.focus_requested.connect(self._focus_selected_table)
            for widget in (self.heat_maps[-1], table):
                self.table_layout.insertWidget(self.table_layout.count() - 1, widget)
        self._table_keys = keys

    def _get_table(self, l: int) -> ThetaTable:
        return next(table for table in self.tables if table.l == l)

    def refresh_view(self) -> None:
        self._update_tables()
        self._distribute_height()
        self.quantity_combo.set_selection(self.view_options.quantity)
        selection = self.selection.element
        for table, heat_map in zip(self.tables, self.heat_maps):
            table.refresh_view()
            heat_map.refresh_view()
            table.sync_selection(selection)
        if selection != self._last_selection and isinstance(selection, Weight):
            self._scroll_to_table(self._get_table(selection.l))
        self._last_selection = selection

    def _scroll_to_table(self, table: ThetaTable) -> None:
        if not self.heat_maps[self.tables.index(table)].isHidden():  # `table` may have stale geometry
            self.table_layout.activate()
            QCoreApplication.sendEvent(self.scroll_area, QEvent(QEvent.Type.LayoutRequest))
            self.scroll_area.ensureVisible(0, table.y() + table.height(), 0, 0)
        self.scroll_area.ensureWidgetVisible(table, 0, 0)

    def _focus_selected_table(self) -> None:
        if isinstance(weight := self.selection.element, Weight):
            self._get_table(weight.l).setFocus()

    def _compute_scale(self) -> float:
        """Return the magnification at which every table still fits in full."""
        is_dense = self.document.project.network.architecture.is_dense
        if not is_dense or any(map(needs_heat_map, self._grids)):  # the heat maps use the space
            return 1.0
        row_counts, column_counts = zip(*(grid.shape for grid in self._grids))
        width = ROW_HEADER_WIDTH_PX + DEFAULT_COLUMN_WIDTH_PX * max(column_counts) + SCROLL_BAR_WIDTH_PX
        height = sum(ROW_HEIGHT_PX * (count + 1) + SCROLL_BAR_WIDTH_PX + TABLE_GAP_PX for count in row_counts)
        return compute_table_scale(self.width() / width, self.height() / height)

    def _distribute_height(self) -> None:
        """Limit the visible rows per table so that tall tables fit in the pane without it scrolling."""
        row_counts = [grid.shape[0] for grid in self._grids]
        available_rows = (
            self.height() - len(row_counts) * (ROW_HEIGHT_PX + SCROLL_BAR_WIDTH_PX + TABLE_GAP_PX)
        ) // ROW_HEIGHT_PX
        candidates = (
            k
            for k in range(available_rows, MIN_VISIBLE_ROWS - 1, -1)
            if sum(min(k, row_count) for row_count in row_counts) <= available_rows
        )
        max_rows = (
            next(candidates, MAX_UNSCROLLED_ROWS // 2)
            if max(row_counts) > MAX_UNSCROLLED_ROWS
            else MAX_UNSCROLLED_ROWS
        )
        heat_map_height = max(110, self.height() // len(row_counts) - TABLE_GAP_PX - 2)
        scale = self._compute_scale()
        for table, heat_map, grid, row_count in zip(self.tables, self.heat_maps, self._grids, row_counts):
            if isinstance(heat_map, KernelOverview):
                heat_map.set_available_width(self.width() - SCROLL_BAR_WIDTH_PX - 8)
                continue
            table.set_scale(scale)
            table.set_max_visible_rows(MIN_VISIBLE_ROWS if needs_heat_map(grid) else max_rows)
            heat_map.setFixedHeight(min(heat_map_height, ROW_HEIGHT_PX * (row_count + 2)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._distribute_height()

    def update_highlight(self) -> None:
        for table, heat_map in zip(self.tables, self.heat_maps):
            table.viewport().update()
            heat_map.update()
