"""Examples, their targets, and which of them are held out for testing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.fingerprints import find_original_rows
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Column, Preprocessor, fit_column, format_subscript
from nnviz.datasets.source_layout import SourceLayout
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.limits import check_cell_count
from nnviz.nn.labels import encode_one_hot
from nnviz.nn.lazy_inputs import MAX_CACHED_INPUT_CELLS, LazyInputs
from nnviz.nn.objective import MAX_BLOCK_ROWS
from nnviz.validation import to_finite_array

Task = Literal["bits", "classes", "values"]
MAX_GATE_INPUTS = 8


@dataclass(frozen=True)
class GeneratorConfig:
    """The parameters from which `generate_dataset` reproduces a synthetic dataset."""

    shape: str
    size: int
    noise: float
    seed: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """Raw rows and their targets.

    values    m × columns, of any numeric type; NaN where a cell is missing
    targets   m × K, in the table's own units
    task      "bits": each output is 0 or 1 by itself, as in a truth table. "classes": one-hot rows, or a
              single 0-or-1 output for two classes. "values": regression
    outputs   a Column for each output: its name, and for regression its scaling
    classes   the classes' names, in the order of the outputs
    test      m booleans, True where a row is held out: a test row or a validation row
    """

    values: Array
    targets: Array
    preprocessor: Preprocessor
    task: Task
    outputs: tuple[Column, ...]
    test: Array
    classes: tuple[str, ...] = ()
    label: str = "y"  # the name of the column that the targets came from
    image_shape: ImageShape | None = None
    generator_config: GeneratorConfig | None = None
    source: SourceLayout | None = None
    has_own_split: bool = False  # the source file defines the test rows
    validation: Array | None = None  # m booleans, True where a held-out row is for validation

    def __post_init__(self) -> None:
        m, n, K = len(self.values), len(self.preprocessor.columns), len(self.outputs)
        check_cell_count(m * self.preprocessor.input_count)
        shapes = (self.values.shape, self.targets.shape, self.test.shape)
        if (
            shapes != ((m, n), (m, K), (m,))
            or not K
            or (self.task == "classes" and len(self.classes) != max(K, 2))
            or (
                self.image_shape
                and (
                    min(self.image_shape.dimensions) < 1
                    or self.image_shape.value_count != self.preprocessor.input_count
                )
            )
            or not all(
                np.isfinite([output.offset, output.scale]).all() and output.scale for output in self.outputs
            )
        ):
            raise InputError(
                _(
                    "The rows, columns, targets and classes of these data do not match in number: "
                    "values={shapes[0]}, targets={shapes[1]}, test={shapes[2]}, columns={n}, outputs={K},"
                    " classes={classes}."
                ).format(shapes=shapes, n=n, K=K, classes=len(self.classes))
            )
        if self.test.all():
            raise InputError(_("No row is left to train on. Add examples, or lower the test share."))
        to_finite_array(self.targets, "y")
        if self.values.dtype.kind == "f" and np.isinf(self.values).any():
            row, column = (index + 1 for index in divmod(int(np.isinf(self.values).argmax()), n))
            raise InputError(
                _(
                    "The data hold an infinite number in row {row}, column {column}. Put a finite one "
                    "there, or leave it empty."
                ).format(row=row, column=column)
            )

    @classmethod
    def from_arrays(cls, X: Array, Y: Array, task: Task = "bits", classes: tuple[str, ...] = ()) -> Dataset:
        """Return a dataset with no scaling and no test rows. `X` is m × n and `Y` is m × K."""
        outputs = create_output_columns(Y.shape[1], classes)
        return cls(
            X, Y, Preprocessor.from_column_count(X.shape[1]), task, outputs, np.zeros(len(X), bool), classes
        )

    @classmethod
    def from_class_indices(
        cls, X: Array, class_indices: Array, classes: tuple[str, ...], output_count: int | None = None
    ) -> Dataset:
        return cls.from_arrays(
            X, encode_one_hot(class_indices, len(classes), output_count), "classes", classes
        )

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        field_names = (
            "preprocessor",
            "task",
            "outputs",
            "classes",
            "label",
            "image_shape",
            "generator_config",
            "source",
            "has_own_split",
        )
        return self is other or (
            isinstance(other, Dataset)
            and all(getattr(self, name) == getattr(other, name) for name in field_names)
            and all(
                _is_array_equal(getattr(self, name), getattr(other, name))
                for name in ("test", "validation_rows", "targets", "values")
            )
        )

    def __getstate__(self) -> dict[str, object]:
        """Exclude the cached properties from pickling."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def train_rows(self) -> Array:
        return np.flatnonzero(~self.test)

    @cached_property
    def test_rows(self) -> Array:
        return np.flatnonzero(self.test & ~self.validation_mask)

    @cached_property
    def validation_mask(self) -> Array:
        return np.zeros(len(self), bool) if self.validation is None else self.validation & self.test

    @cached_property
    def validation_rows(self) -> Array:
        return np.flatnonzero(self.validation_mask)

    @property
    def m(self) -> int:
        """The number of training examples."""
        return len(self.train_rows)

    @property
    def default_example_index(self) -> int:
        """The row selected by default: the first training row, or the last of a truth table with m ≤ 8.

        The first row of a truth table is all zeros, which makes a poor example.
        """
        return int(self.train_rows[-1 if self.m <= 8 and self.has_boolean_inputs else 0])

    @cached_property
    def Y(self) -> Array:
        """The m × K targets after output scaling."""
        offset, scale = self._output_scaling
        return np.asarray((self.targets - offset) / scale)

    @cached_property
    def target_mean_and_variance(self) -> tuple[Array, Array]:
        """The mean and the variance of each column of Y over the training rows."""
        Y = self.Y[self.train_rows]
        return Y.mean(axis=0), Y.var(axis=0)

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """The minimum and the maximum of `values`."""
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    def unscale_outputs(self, h: Array) -> Array:
        offset, scale = self._output_scaling
        return np.asarray(h * scale + offset)

    @cached_property
    def _output_scaling(self) -> Array:
        return np.array([(output.offset, output.scale) for output in self.outputs]).T

    def get_inputs(self, rows: Array | slice | list[int] = slice(None)) -> Array:
        """Return the preprocessed inputs X of `rows`, without the bias column."""
        return self.preprocessor.transform_rows(self.values[rows])

    @cached_property
    def train_inputs(self) -> Array:
        """m × (n + 1): the training rows' inputs, after a column of ones."""
        return self._build_inputs(self.train_rows)

    @cached_property
    def test_inputs(self) -> Array:
        return self._build_inputs(self.test_rows)

    @cached_property
    def validation_inputs(self) -> Array:
        return self._build_inputs(self.validation_rows)

    def get_objective_inputs(self, subset: Literal["train", "validation", "test"]) -> Array | LazyInputs:
        """Return `train_inputs` or its counterpart, or for many images an equivalent that needs no memory."""
        rows, columns = getattr(self, f"{subset}_rows"), self.preprocessor.columns
        if (
            len(rows) * len(columns) <= MAX_CACHED_INPUT_CELLS
            or not self.image_shape
            or self.preprocessor.input_count != len(columns)
            or np.isnan(self.values.min())
        ):
            return np.asarray(getattr(self, f"{subset}_inputs"))
        offset, scale = np.transpose([(column.offset, column.scale) for column in columns]).copy()
        return LazyInputs(self.values, rows, offset if offset.any() else None, scale)

    def _build_inputs(self, rows: Array) -> Array:
        inputs = np.ones((len(rows), self.preprocessor.input_count + 1))
        for start in range(0, len(rows), MAX_BLOCK_ROWS):
            inputs[start : start + MAX_BLOCK_ROWS, 1:] = self.get_inputs(rows[start : start + MAX_BLOCK_ROWS])
        return inputs

    def clear_input_cache(self) -> None:
        """Free `train_inputs` and `test_inputs`, which are large and are recomputed on demand."""
        for name in ("train_inputs", "validation_inputs", "test_inputs"):
            self.__dict__.pop(name, None)

    @cached_property
    def class_indices(self) -> Array:
        """Each row's class, as an index into `classes`."""
        return predict_classes(self.targets)

    @cached_property
    def has_boolean_inputs(self) -> bool:
        """Whether there are at most MAX_GATE_INPUTS unscaled 0-or-1 inputs, so that units act as gates."""
        preprocessor = self.preprocessor
        return (
            preprocessor.input_count == len(preprocessor.columns) <= MAX_GATE_INPUTS
            and len(self) <= 2**MAX_GATE_INPUTS
            and all((c.offset, c.scale, c.categories) == (0, 1, ()) for c in preprocessor.columns)
            and bool(np.isin(self.values, (0, 1)).all())
        )

    def with_test_split(self, fraction: float, seed: int = 0, candidate_mask: Array | None = None) -> Dataset:
        """Hold out about `fraction` of each class, from the rows where `candidate_mask` is True.

        Duplicate rows stay in the same subset. For an untrained network, call `fit_preprocessor` next.
        """
        if not 0 <= fraction < 1:
            raise InputError(
                _("The test share must be at least 0 and below 1, not {value}.").format(value=fraction)
            )
        test_mask = self._select_rows(fraction, seed, candidate_mask, self.validation_mask)
        return replace(
            self,
            test=test_mask | self.validation_mask,
            validation=None if self.validation is None else self.validation_mask,
            has_own_split=False,
        )

    def with_validation_split(
        self, fraction: float, seed: int = 0, candidate_mask: Array | None = None
    ) -> Dataset:
        """Like `with_test_split`, for the validation rows. The test rows stay as they are."""
        test_mask = self.test & ~self.validation_mask
        if not 0 <= fraction < 1 - test_mask.mean():
            raise InputError(
                _("The validation share must be at least 0 and below {limit:.3g}, not {value}.").format(
                    limit=1 - test_mask.mean(), value=fraction
                )
            )
        mask = self._select_rows(fraction, seed, candidate_mask, test_mask)
        return replace(self, test=test_mask | mask, validation=mask if mask.any() else None)

    def _select_rows(
        self, fraction: float, seed: int, candidate_mask: Array | None, reserved_mask: Array
    ) -> Array:
        """Return a mask of `fraction` of each class, outside `reserved_mask`, leaving it a training row."""
        candidate_mask = ~reserved_mask if candidate_mask is None else candidate_mask & ~reserved_mask
        groups = self.class_indices if self.task == "classes" else np.zeros(len(self), int)
        order = np.random.default_rng(seed).permutation(len(self))
        originals = (
            np.arange(len(self))
            if self.image_shape or self.generator_config
            else find_original_rows(self.values)
        )
        order = order[originals[order] == order]
        mask = np.zeros(len(self), bool)
        for group in np.unique(groups):
            rows = order[groups[order] == group]
            count = min(round(fraction * len(rows)), max(0, np.count_nonzero(~reserved_mask[rows]) - 1))
            mask[rows[candidate_mask[rows]][:count]] = True
        return np.asarray(mask[originals] & candidate_mask)

    def fit_preprocessor(self) -> Dataset:
        """Return a copy whose fill values and scaling are fitted to the training rows only."""
        outputs, rows = self.outputs, self.train_rows
        if self.task == "values" and self.preprocessor.is_standardized:
            outputs = tuple(
                fit_column(output, values, True) for output, values in zip(outputs, self.targets[rows].T)
            )
        return replace(self, preprocessor=self.preprocessor.fit_columns(self.values[rows]), outputs=outputs)

    def with_output_count(self, K: int) -> Dataset:
        """Return a copy with the classes encoded on K outputs. Two classes allow K = 1 or K = 2."""
        if len(self.outputs) == K or self.task != "classes":
            return self
        Y = encode_one_hot(self.class_indices, len(self.classes), K)
        return replace(self, targets=Y, outputs=create_output_columns(K, self.classes))


def _is_array_equal(a: Array, b: Array) -> bool:
    """Compare two arrays, treating NaNs as equal. `equal_nan` is ten times slower, so it is tried last."""
    return a is b or np.array_equal(a, b) or np.array_equal(a, b, equal_nan=True)


def create_output_columns(K: int, classes: tuple[str, ...] = ()) -> tuple[Column, ...]:
    if K == 1:
        return (Column("y"),)
    return tuple(Column(name) for name in classes or (format_subscript("y", k + 1) for k in range(K)))


def predict_classes(h: Array) -> Array:
    """Return the predicted class index for each row of the m × K outputs `h`."""
    return np.asarray(h.argmax(axis=1) if h.shape[1] > 1 else (h[:, 0] >= 0.5).astype(int))


def enumerate_bit_rows(n: int) -> Array:
    """Return the 2ⁿ input rows of a truth table, in ascending binary order."""
    return (np.arange(2**n)[:, None] >> np.arange(n - 1, -1, -1) & 1).astype(float)
