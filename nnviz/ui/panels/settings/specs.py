"""The settings of the data, the network and the training: their values, edits and conditions."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from nnviz.datasets.preprocessing import list_polynomial_terms
from nnviz.figures.input_plane import find_plottable_columns
from nnviz.i18n import N_, _
from nnviz.nn.activations import HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS
from nnviz.nn.initializers import INITIALIZERS
from nnviz.nn.losses import LOSSES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.settings import PENALTIES, PRECISIONS, SCHEDULES, Settings
from nnviz.nn.training import check_training_inputs
from nnviz.notation.hyperparameters import with_course_settings
from nnviz.project.editing import (
    MAX_DEGREE,
    with_features,
    with_functions,
    with_generator_config,
    with_split,
)
from nnviz.project.project import Project
from nnviz.validation import check_integer_range

CHECKBOX_OPTIONS = ("off", "on")


class SettingSpec(NamedTuple):
    """Specification of one settings control.

    The control is a checkbox if `options` is CHECKBOX_OPTIONS, a combo box for other non-empty `options`,
    and otherwise a number field, which may be empty if it has a `placeholder`.
    """

    name: str
    title: str
    get_value: Callable[[Project], Any]
    with_value: Callable[[Project, Any], Project]
    options: Sequence[str] = ()
    placeholder: str = ""
    is_applicable: Callable[[Project], Any] = bool
    resets_weights: bool = False  # a change reinitializes the weights
    lesson_name: str = ""  # its name in a lesson's `controls`, if that differs from `name`


def _create_model_setting(name: str, title: str, options: Sequence[str]) -> SettingSpec:
    return SettingSpec(
        name,
        title,
        lambda p: p.network.function_options[name],
        lambda p, v: with_functions(p, **{name: v}),
        options,
    )


def _create_training_setting(
    name: str, title: str, options: Sequence[str] = (), placeholder: str = ""
) -> SettingSpec:
    return SettingSpec(
        name,
        title,
        lambda p: getattr(p.settings, name),
        lambda p, v: with_course_settings(p, **{name: v}),
        options,
        placeholder,
    )


def _create_init_setting(
    name: str, title: str, options: Sequence[str] = (), placeholder: str = ""
) -> SettingSpec:
    return _create_training_setting(name, title, options, placeholder)._replace(
        with_value=lambda p, v: p.reinitialize_weights(**{name: v}), resets_weights=True
    )


def _create_generator_setting(name: str, title: str) -> SettingSpec:
    def with_value(project: Project, value: Any) -> Project:
        return with_generator_config(project, **{name: value})

    return SettingSpec(
        f"data_{name}",
        title,
        lambda p: getattr(p.data.generator_config, name),
        with_value,
        is_applicable=lambda p: p.data.generator_config,
    )


def _with_iteration_limit(project: Project, iteration_count: Any) -> Project:
    check_integer_range(_("Stop after"), iteration_count, 1)
    return project.with_settings(iterations=iteration_count)


def _get_test_percent(project: Project) -> int:
    return round(100 * len(project.data.test_rows) / len(project.data))


def _count_feature_inputs(project: Project) -> int:
    """Return the number of inputs available for derived features: 1, 2, or 0 if unsupported."""
    count = len(project.data.preprocessor.columns)
    return count if count <= 2 and count == len(find_plottable_columns(project.data)) else 0


def _get_polynomial_degree(project: Project) -> int | None:
    """Return d if the product features are exactly the polynomial terms up to degree d, else None."""
    products = project.data.preprocessor.products
    degree = max(map(len, products), default=1)
    return (
        degree
        if sorted(products)
        == sorted(list_polynomial_terms(_count_feature_inputs(project), min(degree, MAX_DEGREE)))
        else None
    )


def _create_product_setting(name: str, term: tuple[int, int]) -> SettingSpec:
    is_square = term[0] == term[1]

    def with_value(project: Project, is_enabled: bool) -> Project:
        other_products = tuple(product for product in project.data.preprocessor.products if product != term)
        return with_features(project, products=other_products + (term,) * is_enabled)

    return SettingSpec(
        name,
        name,
        lambda p: term in p.data.preprocessor.products,
        with_value,
        CHECKBOX_OPTIONS,
        is_applicable=lambda p: (
            max(term) < _count_feature_inputs(p)
            # The square of a bit is that bit.
            and (not is_square or not p.data.has_boolean_inputs or term in p.data.preprocessor.products)
        ),
        lesson_name="squares" if is_square else "product",
    )


def _has_mini_batches(project: Project) -> bool:
    return (
        not project.settings.has_line_search
        and (project.settings.batch_size or project.data.m) < project.data.m
    )


def _can_augment(project: Project) -> bool:
    return project.data.image_shape is not None and not project.settings.has_line_search


def _with_shift(project: Project, shift: Any) -> Project:
    check_training_inputs(Settings(shift=shift), project.image_layout, has_validation_rows=False)
    return project.with_settings(shift=shift)


def _has_decay(project: Project) -> bool:
    return bool(project.settings.decay) and not project.settings.has_line_search


class SettingGroup(NamedTuple):
    name: str
    title: str
    settings: tuple[SettingSpec, ...]

    def list_settings(self, project: Project, controls: Collection[str] | None) -> list[SettingSpec]:
        """Return the settings that have an effect on `project` and are in `controls` (None allows all)."""
        return [
            setting
            for setting in self.settings
            if (controls is None or (setting.lesson_name or setting.name) in controls)
            and setting.is_applicable(project)
        ]


ACTIVATION_SETTING = _create_model_setting("activation", N_("Hidden units"), HIDDEN_ACTIVATIONS)._replace(
    get_value=lambda p: p.network.architecture.shared_activation, is_applicable=lambda p: p.network.L > 2
)
DATA_GROUP = SettingGroup(
    "data",
    N_("Data"),
    (
        _create_generator_setting("size", N_("Points")),
        _create_generator_setting("noise", N_("Noise")),
        _create_generator_setting("seed", N_("Data seed")),
        SettingSpec(
            "test_share",
            N_("Test share, %"),
            _get_test_percent,
            lambda p, v: with_split(p, v / 100),
            is_applicable=lambda p: not p.data.has_boolean_inputs and len(p.data) > 1,
        ),
        SettingSpec(
            "validation_share",
            N_("Validation, %"),
            lambda p: round(100 * len(p.data.validation_rows) / len(p.data)),
            lambda p, v: with_split(p, v / 100, is_validation=True),
            is_applicable=lambda p: not p.data.has_boolean_inputs and len(p.data) > 2,
        ),
        _create_training_setting("shift", N_("Random shift, px"))._replace(
            with_value=_with_shift, is_applicable=_can_augment
        ),
        _create_training_setting("flip", N_("Random flips"), CHECKBOX_OPTIONS)._replace(
            is_applicable=_can_augment
        ),
        SettingSpec(
            "degree",
            N_("Degree"),
            _get_polynomial_degree,
            lambda p, v: with_features(p, v or 1),
            placeholder="–",
            is_applicable=_count_feature_inputs,
        ),
        _create_product_setting("x₁²", (0, 0)),
        _create_product_setting("x₂²", (1, 1)),
        _create_product_setting("x₁x₂", (0, 1)),
        SettingSpec(
            "sin",
            "sin πx",
            lambda p: bool(p.data.preprocessor.sines),
            lambda p, v: with_features(p, sines=tuple(range(_count_feature_inputs(p))) * v),
            CHECKBOX_OPTIONS,
            # sin πx is 0 for a bit.
            is_applicable=lambda p: (
                _count_feature_inputs(p) and (not p.data.has_boolean_inputs or p.data.preprocessor.sines)
            ),
        ),
    ),
)
NETWORK_GROUP = SettingGroup(
    "network",
    N_("Network"),
    (
        ACTIVATION_SETTING,
        _create_model_setting("output", N_("Output"), OUTPUT_ACTIVATIONS),
        _create_init_setting("init", N_("New weights"), tuple(INITIALIZERS)),
        _create_init_setting("epsilon", "ε", placeholder=N_("usual"))._replace(
            is_applicable=lambda p: INITIALIZERS[p.settings.init].has_epsilon
        ),
        _create_init_setting("seed", N_("Weight seed"))._replace(
            is_applicable=lambda p: (
                INITIALIZERS[p.settings.init].is_random or _has_mini_batches(p) or p.settings.has_augmentation
            )
        ),
    ),
)
TRAINING_GROUP = SettingGroup(
    "training",
    N_("Training"),
    (
        _create_model_setting("cost", N_("Cost"), LOSSES),
        _create_training_setting("penalty", N_("Penalty"), PENALTIES)._replace(
            is_applicable=lambda p: p.settings.lam or p.settings.auto_lambda
        ),
        _create_training_setting("optimizer", N_("Optimiser"), tuple(OPTIMIZERS)),
        _create_training_setting("beta1", "β₁")._replace(
            is_applicable=lambda p: OPTIMIZERS[p.settings.optimizer].has_beta1
        ),
        _create_training_setting("beta2", "β₂")._replace(
            get_value=lambda p: p.settings.betas.beta2,
            is_applicable=lambda p: OPTIMIZERS[p.settings.optimizer].default_beta2,
        ),
        _create_training_setting("decay", N_("@learning_rate decay"))._replace(
            is_applicable=lambda p: not p.settings.has_line_search
        ),
        _create_training_setting("schedule", N_("Schedule"), SCHEDULES)._replace(is_applicable=_has_decay),
        _create_training_setting("decay_interval", N_("Decay every"))._replace(is_applicable=_has_decay),
        _create_training_setting("batch_size", N_("Batch size"), placeholder=N_("all"))._replace(
            is_applicable=lambda p: not p.settings.has_line_search and p.data.m > 1
        ),
        _create_training_setting("iterations", N_("Stop after"))._replace(with_value=_with_iteration_limit),
        _create_training_setting("until_converged", N_("or converged"), CHECKBOX_OPTIONS),
        _create_training_setting("early_stopping", N_("Early stopping"), placeholder=N_("off"))._replace(
            is_applicable=lambda p: len(p.data.validation_rows)
        ),
        _create_training_setting("precision", N_("Numbers"), PRECISIONS),
    ),
)
SETTING_GROUPS = (DATA_GROUP, NETWORK_GROUP, TRAINING_GROUP)
