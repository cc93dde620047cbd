"""A project: everything that is saved, as one immutable value."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.schema import Schema
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.arguments import check_targets
from nnviz.nn.augmentation import ImageLayout
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.network import Network
from nnviz.nn.objective import Objective
from nnviz.nn.optimizers import OptimizerState
from nnviz.nn.parameters import Weight, get_flat_index, split_layers
from nnviz.nn.settings import Settings
from nnviz.nn.training import Trainer
from nnviz.project.model import Model, check_network_shape
from nnviz.project.notation_ids import NOTATION_IDS
from nnviz.project.training_record import TrainingRecord
from nnviz.validation import check_choice

if TYPE_CHECKING:
    from nnviz.project.slides import Slide


@dataclass(frozen=True)
class Project:
    network: Network
    data: Dataset
    settings: Settings = field(default_factory=Settings)
    title: str = ""
    locks: frozenset[Weight] = frozenset()  # weights that training does not update
    mistakes: frozenset[str] = frozenset()  # IDs of the errors injected into backpropagation
    training_record: TrainingRecord = field(default_factory=TrainingRecord)
    slides: tuple[Slide, ...] = field(default=(), compare=False, repr=False)
    notation: str | None = field(default=None, compare=False)  # one of NOTATION_IDS; None if not chosen

    def __post_init__(self) -> None:
        network, data = self.network, self.data
        check_network_shape(network, data.preprocessor.input_count, len(data.outputs))
        if network.classes != data.classes:
            object.__setattr__(self, "network", network.with_classes(data.classes))
        for mistake in self.mistakes:
            check_choice("mistake", mistake, list(MISTAKES))
        if self.notation is not None:
            check_choice("notation", self.notation, NOTATION_IDS)
        if invalid_locks := [weight for weight in self.locks if not self.has_weight(weight)]:
            raise InputError(
                _("A locked weight is not in the network: (l, j, i) = {weight}. Remove the lock.").format(
                    weight=tuple(min(invalid_locks))
                )
            )

    def validate_targets(self) -> Project:
        """Return self, or raise if the targets are invalid for the loss. Call it after changing either."""
        check_targets(self.network.architecture, self.data.Y)
        return self

    @property
    def model(self) -> Model:
        return Model(self.network, Schema.from_dataset(self.data))

    @property
    def has_initial_weights(self) -> bool:
        """Whether the weights equal the initialization from `settings`: neither trained nor edited."""
        has_unlocked_weights = len(self.locks) < self.network.architecture.weight_count
        return (
            has_unlocked_weights
            and self.training_record.is_empty
            and self.network == self.reinitialize_weights().network
        )

    def require_trained_model(self) -> Model:
        if self.has_initial_weights:
            raise InputError(
                _(
                    "The network of “{title}” is untrained, so its answers would be random. Train it first, "
                    "with “nnviz train SOURCE -o model.nnviz”, and use model.nnviz."
                ).format(title=self.title)
            )
        return self.model

    def predict(self, rows: Any) -> Array:
        """Return the prediction for each raw row: a class name, a value in the label's units, or 0 or 1.

        `rows` is an array with the input columns in order, or a DataFrame or a dict, matched by column name.
        """
        return self.require_trained_model().predict(rows)

    def predict_outputs(self, rows: Any) -> Array:
        """Return the m × K outputs h for raw rows, in the label's units."""
        return self.require_trained_model().predict_outputs(rows)

    def has_weight(self, weight: Weight) -> bool:
        l, j, i = weight
        row_count, column_count = self.network.sizes.matrix_shapes.get(l, (0, 0))
        return 1 <= j <= row_count and 0 <= i < column_count

    @property
    def lock_mask(self) -> Array:
        """A Boolean mask of `locks`, packed like the weights."""
        mask = np.zeros(len(self.network.weights), bool)
        mask[[get_flat_index(weight, self.network.sizes) for weight in self.locks]] = True
        return mask

    def create_objective(self, *, use_test_rows: bool = False, dtype: str = "float64") -> Objective:
        """Return J over a copy of the weights: on the training rows, or unregularized on the test rows."""
        network, data, settings = self.network, self.data, self.settings
        inputs = data.get_objective_inputs("test" if use_test_rows else "train")
        rows = data.test_rows if use_test_rows else data.train_rows
        return Objective(
            network.weights.astype(dtype),
            network.architecture,
            inputs,
            data.Y[rows],
            0.0 if use_test_rows else settings.lam,
            settings.penalty,
            self.mistakes,
        )

    def create_validation_objective(self, dtype: str = "float64") -> Objective | None:
        """Return the unregularized J on the validation rows, or None if there are none."""
        network, data = self.network, self.data
        if not len(data.validation_rows):
            return None
        return Objective(
            network.weights.astype(dtype),
            network.architecture,
            data.get_objective_inputs("validation"),
            data.Y[data.validation_rows],
        )

    @property
    def image_layout(self) -> ImageLayout | None:
        shape = self.data.image_shape
        return ImageLayout(*shape.dimensions, shape.column_major) if shape else None

    def create_trainer(self, iteration: int = 0, optimizer_state: OptimizerState | None = None) -> Trainer:
        dtype = self.settings.select_dtype(self.network.weights)
        return Trainer(
            self.create_objective(dtype=dtype),
            self.settings,
            self.lock_mask,
            iteration,
            optimizer_state,
            self.create_validation_objective(dtype) if self.settings.early_stopping else None,
            self.image_layout,
        )

    def with_weights(self, weights: Array) -> Project:
        """Return a copy with the packed `weights`, overwriting locked weights too."""
        return replace(self, network=self.network.with_weights(weights))

    def with_unlocked_weights(self, weights: Array) -> Project:
        """Return a copy with the packed `weights`, except that locked weights keep their values."""
        return self.with_weights(
            np.where(self.lock_mask, self.network.weights, weights) if self.locks else weights
        )

    def with_trained_weights(self, weights: Array) -> Project:
        """Return a copy with the packed `weights`, recorded as trained on the current training rows."""
        record = replace(self.training_record, has_current_rows=True)
        return replace(self.with_unlocked_weights(weights), training_record=record)

    def with_rows(self, data: Dataset, network: Network | None = None) -> Project:
        """Return a copy with `data`. Rows that the weights were trained on are removed from its test set."""
        record = self.training_record
        if data.values is not self.data.values and not record.is_empty and data != self.data:
            record = record.archive_rows(self.data)
            if data.test.any():
                is_unseen = ~record.find_archived_rows(data.values)
                data = replace(data, test=data.test & (is_unseen | data.validation_mask))
        return replace(self, network=network or self.network, data=data, training_record=record)

    def with_weight_values(self, values: dict[Weight, float]) -> Project:
        weights = self.network.weights.copy()
        for weight, value in values.items():
            weights[get_flat_index(weight, self.network.sizes)] = value
        return self.with_weights(weights)

    def with_submatrix(self, top_left: Weight, submatrix: Array) -> Project:
        """Return a copy with `submatrix` written into Θ⁽ˡ⁾, starting at `top_left`."""
        l, j, i = top_left
        weights = self.network.weights.copy()
        theta = split_layers(weights, self.network.sizes)[l]
        destination = theta[j - 1 : j - 1 + submatrix.shape[0], i : i + submatrix.shape[1]]
        if destination.shape != submatrix.shape:
            raise InputError(
                _(
                    "A {0}×{1} matrix does not fit there: Theta{l} is {2}×{3}, and column 0 is the bias."
                ).format(*submatrix.shape, *theta.shape, l=l)
            )
        destination[:] = submatrix
        return self.with_weights(weights)

    def with_settings(self, **changes: Any) -> Project:
        return replace(self, settings=self.settings.with_changes(**changes))

    def reinitialize_weights(self, **changes: Any) -> Project:
        """Return a copy with `changes` applied to the settings and the unlocked weights reinitialized."""
        project = self.with_settings(**changes)
        weights = self.network.reinitialize_weights(project.settings).weights
        record = self.training_record if self.locks else TrainingRecord()  # locked weights are kept
        return replace(project.with_unlocked_weights(weights), training_record=record)
