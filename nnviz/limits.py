"""The limits above which input is refused."""

from nnviz.errors import InputError
from nnviz.i18n import _

MAX_CELLS = 60_000_000
MAX_COLUMNS = 100_000
MAX_WEIGHTS = 2_000_000
MAX_LAYERS = 16  # the input layer, and the dense and convolutional layers
MAX_TOTAL_LAYERS = 64  # also pooling, dropout and batch normalization
MAX_VALUES_PER_EXAMPLE = 20_000_000  # all units, and all entries of the windows that slide over them
MAX_IMAGE_PIXELS = 80_000_000  # in one image file
MAX_MODEL_BYTES = 100_000_000  # in a file of another library, which may include its optimizer's state
MAX_GRAPH_NODES = 5000  # in an ONNX file
MAX_DIRECTORY_ENTRIES = 200_000


def check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(
            _(
                "These data have {cells:,} cells or more, and nnviz takes up to {limit:,}. "
                "Use fewer rows or columns."
            ).format(cells=cell_count, limit=MAX_CELLS)
        )


def check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(
            _("This table has {count:,} columns, and nnviz takes up to {limit:,}. Use fewer columns.").format(
                count=column_count, limit=MAX_COLUMNS
            )
        )
