"""Loading a project from a source (preset, project file, data file or weights file) and options."""

import os.path
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.file_kind import detect_file_kinds
from nnviz.io.read_options import ReadOptions
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.layers import Dense, Layer
from nnviz.nn.settings import Settings
from nnviz.nn.training import check_training_inputs
from nnviz.notation.hyperparameters import with_course_settings
from nnviz.notation.notations import CS231N, NOTATIONS, THETA
from nnviz.pairing import (
    apply_weights,
    check_matrix_shapes,
    create_model_project,
    create_weights_project,
    read_course_weights,
)
from nnviz.presets import PRESETS, load_preset
from nnviz.project.defaults import apply_convolution_defaults, create_default_project
from nnviz.project.editing import describe_split_shortfall, with_functions, with_generator_config, with_split
from nnviz.project.layer_editing import with_hidden_layers
from nnviz.project.project import Project

if TYPE_CHECKING:
    from nnviz.io.models.weights import WeightsFile

_SETTING_NAMES = (
    *("seed", "lam", "penalty", "optimizer", "alpha", "iterations", "batch_size", "precision"),
    *("beta1", "beta2", "decay", "schedule", "decay_interval", "early_stopping", "shift", "flip", "init"),
)


@dataclass(frozen=True)
class LoadOptions:
    """The command-line options. A field that is None keeps the source's value."""

    data: Path | None = None
    read_options: ReadOptions = field(default_factory=ReadOptions)
    weights: tuple[Path, ...] = ()
    hidden: tuple[int, ...] | None = None
    hidden_layers: tuple[Layer, ...] | None = None  # in place of `hidden`, if any is not dense
    classes: tuple[str, ...] = ()
    seed: int | None = None
    lam: float | None = None
    activation: str | tuple[str, ...] | None = None  # of all hidden layers, or of each
    output: str | None = None
    cost: str | None = None
    test_fraction: float | None = None
    optimizer: str | None = None
    alpha: float | None = None
    iterations: int | None = None
    batch_size: int | None = None
    precision: str | None = None
    penalty: str | None = None
    beta1: float | None = None
    beta2: float | None = None
    decay: float | None = None
    schedule: str | None = None
    decay_interval: int | None = None
    early_stopping: int | None = None
    shift: int | None = None
    flip: bool | None = None
    init: str | None = None
    validation_fraction: float | None = None
    notation: str | None = None  # `lam` and `alpha` are its course's numbers
    reg: float | None = None  # the penalty of CS231n, in any notation

    def with_layers(self, text: str) -> LoadOptions:
        """Return a copy with the hidden layers that the `--layers` value `text` describes."""
        if self.hidden is not None:
            raise InputError(_("--layers and --hidden both set the hidden layers. Give only one of them."))
        layers = parse_layers(text, self.activation if isinstance(self.activation, str) else None)
        hidden = tuple(layer.unit_count for layer in layers if isinstance(layer, Dense))
        if len(hidden) < len(layers):
            return replace(self, hidden_layers=tuple(layers), activation=None)
        return replace(self, hidden=hidden, activation=tuple(layer.activation for layer in layers))

    def get_explicit_options(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def functions(self) -> dict[str, Any]:
        return self.get_explicit_options("activation", "output", "cost")


@dataclass(frozen=True)
class LoadResult:
    project: Project
    notes: tuple[str, ...] = ()
    path: Path | None = None  # the project file, if no option has modified its contents


def load(source: str | Path) -> Project:
    """Return the project for `source`: a preset name, or the path of a project, data or weights file."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            _("“source” has type {type}. Give a preset’s name or a file’s path.").format(
                type=type(source).__name__
            )
        )
    return load_source(source).project


def load_source(source: str | Path | None, options: LoadOptions = LoadOptions()) -> LoadResult:
    load_result = _read_source(source, options)
    if options.notation is None:
        return load_result
    return replace(load_result, project=replace(load_result.project, notation=options.notation))


def _read_source(source: str | Path | None, options: LoadOptions) -> LoadResult:
    if source is None and not options.data and not options.weights:
        source = "xnor"
    if isinstance(source, str) and source in PRESETS:
        return _override_project(_load_preset(source, options.seed), options)
    if source is not None:
        path = _resolve_existing_path(source)
        file_kind = detect_file_kinds([path, *map(Path, options.weights)])[path]
        if file_kind == "project":
            from nnviz.io.project_file import read_project

            saved_project = read_project(path)
            options = replace(options, notation=options.notation or saved_project.notation)
            load_result = _override_project(saved_project, options)
            project = replace(
                load_result.project, slides=saved_project.slides, notation=saved_project.notation
            )
            return replace(load_result, project=project, path=path if project == saved_project else None)
        if file_kind == "weights":
            options = replace(options, weights=(path, *options.weights))
        elif options.data:
            raise InputError(
                _("“{path}” holds data, and so does --data. Give one data file.").format(path=path)
            )
        else:
            options = replace(options, data=path)
    return _load_from_data(Path(options.data), options) if options.data else _load_from_weights(options)


def _resolve_existing_path(source: str | Path) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for an unknown user)
    if not source or not os.path.lexists(path):
        raise InputError(
            _("There is no file or preset called “{name}”. The presets are: {presets}.").format(
                name=source, presets=", ".join(PRESETS)
            )
        )
    return path


def _load_preset(name: str, seed: int | None) -> Project:
    project = load_preset(name)
    return (
        with_generator_config(project, seed=seed)
        if seed is not None and project.data.generator_config
        else project
    )


def _read_weights(options: LoadOptions) -> WeightsFile | None:
    if not options.weights:
        return None
    if options.init:
        raise InputError(_("--init and --weights both set the weights. Give only one of them."))
    weights = read_course_weights(options.weights, NOTATIONS[options.notation] if options.notation else None)
    layers = options.hidden_layers
    if weights.model and layers and layers != weights.model.network.layers[:-1]:
        raise InputError(_("“{path}” has its own layers. Leave out --layers.").format(path=weights.title))
    return weights


def _check_no_read_options(options: LoadOptions) -> None:
    if options.read_options != ReadOptions():
        raise InputError(
            _("Options such as --label and --encoding describe a data file. Name one with --data.")
        )


def _override_project(project: Project, options: LoadOptions) -> LoadResult:
    """Apply `options` to `project`, which is a preset or a saved project."""
    weights = _read_weights(options)
    if weights and weights.imported:
        return _load_imported_model(weights, options, project)
    if not options.data:
        _check_no_read_options(options)
        return _apply_options(LoadResult(project), options, weights)
    if weights and weights.model:
        load_result = _load_model_on_data(weights, Path(options.data), options)
        load_result = replace(
            load_result, project=replace(load_result.project, settings=project.settings, title=project.title)
        )
        return _apply_training_options(load_result, options)
    from nnviz.io.tables.matching import read_examples, with_model_images

    schema, read_options = project.model.schema, options.read_options
    if schema.image_shape:
        read_options = with_model_images(read_options, schema, project.data.values)
    data, notes = read_examples(schema, Path(options.data), read_options)
    return _apply_options(LoadResult(project.with_rows(data), notes), options, weights)


def _load_imported_model(
    weights: WeightsFile, options: LoadOptions, project: Project | None = None
) -> LoadResult:
    """Open another library's model on `options.data`, else on the rows of `project`, else on sample rows."""
    from nnviz.importing import ImportOptions, import_model, read_model_data

    data = project.data if project else None
    data_notes: tuple[str, ...] = ()
    if options.data:
        data, data_notes = read_model_data(weights, Path(options.data), options.read_options)
    else:
        _check_no_read_options(options)
    import_options = ImportOptions(options.hidden, options.hidden_layers, options.classes, options.functions)
    current = project.network.architecture if project else None
    imported_project, notes = import_model(weights, data, import_options, current)
    load_result = _apply_course_settings(LoadResult(imported_project, (*data_notes, *notes)), options)
    return _apply_training_options(load_result, options)


def _load_from_data(path: Path, options: LoadOptions) -> LoadResult:
    weights = _read_weights(options)
    if weights and weights.imported:
        return _load_imported_model(weights, options)
    if weights and weights.model:
        load_result = _load_model_on_data(weights, path, options)
        return _apply_training_options(_apply_course_settings(load_result, options), options)
    from nnviz.io.tables.dataset_reader import read_data

    read_result = read_data(path, options.read_options)
    project = create_default_project(read_result.data, path.stem, options.seed or 0)
    load_result = _apply_options(_apply_course_settings(LoadResult(project), options), options, weights)
    # Weights can override the inferred classes, in which case the table's summary no longer applies.
    has_original_classes = load_result.project.data.classes == read_result.data.classes
    return replace(
        load_result,
        notes=(
            *((read_result.summary, *read_result.notes) if has_original_classes else read_result.table.notes),
            *load_result.notes,
        ),
    )


def _load_model_on_data(weights: WeightsFile, path: Path, options: LoadOptions) -> LoadResult:
    """Read the data at `path` with the columns and classes of the model in `weights`."""
    from nnviz.io.tables.matching import read_examples

    assert weights.model
    weights.get_matrices(hidden_sizes=options.hidden)
    data, notes = read_examples(weights.model.schema, path, options.read_options)
    return LoadResult(
        replace(create_model_project(weights, data, **options.functions), title=path.stem), notes
    )


def _apply_course_settings(load_result: LoadResult, options: LoadOptions) -> LoadResult:
    """Reset the settings to the course's full-batch defaults if `optimizer` or `alpha` is set."""
    if not options.get_explicit_options("optimizer", "alpha"):
        return load_result
    settings = Settings(iterations=4000 if load_result.project.data.m <= 1000 else 400)
    return replace(load_result, project=replace(load_result.project, settings=settings))


def _load_from_weights(options: LoadOptions) -> LoadResult:
    _check_no_read_options(options)
    weights = _read_weights(options)
    assert weights
    if weights.imported:
        return _load_imported_model(weights, options)
    if options.hidden_layers and not weights.model:
        raise InputError(_("These --layers need the shape of the inputs. Name the data with --data."))
    project = create_weights_project(weights, options.hidden, options.classes, **options.functions)
    note = _("The weights came without data, so the targets are their own answers. Name data with --data.")
    notes = () if project.data.label == "digit" else (note,)
    return _apply_training_options(LoadResult(project, notes), options)


def _with_requested_layers(project: Project, layers: tuple[Layer, ...]) -> Project:
    project = with_hidden_layers(project, layers)
    return apply_convolution_defaults(project) if project.network.architecture.has_feature_maps else project


def _apply_options(load_result: LoadResult, options: LoadOptions, weights: WeightsFile | None) -> LoadResult:
    project = load_result.project
    if weights:
        if options.hidden_layers and not weights.model:
            project = _with_requested_layers(project, options.hidden_layers)
            check_matrix_shapes(weights.matrices, project.network)
        paired_project, notes = apply_weights(
            project, weights, options.hidden, options.classes, **options.functions
        )
        return _apply_training_options(LoadResult(paired_project, load_result.notes + notes), options)
    if options.classes:
        raise InputError(_("--classes names the outputs of a weights file. Name one with --weights."))
    # Reinitialize for `hidden` or `init`, or if the weights are initial and seed, output or split is set.
    should_reinitialize = bool(options.get_explicit_options("hidden", "hidden_layers", "init")) or (
        bool(options.get_explicit_options("seed", "output", "test_fraction", "validation_fraction"))
        and project.has_initial_weights
    )
    if options.hidden is not None:
        network = project.network.with_hidden_sizes(options.hidden)
        project = replace(project, network=network, locks=frozenset()).reinitialize_weights()
    elif options.hidden_layers:
        project = _with_requested_layers(project, options.hidden_layers)
    elif options.init:  # before the split, which the earlier training would limit
        project = project.reinitialize_weights()
    if options.functions:
        project = with_functions(project, **options.functions)
    load_result = _apply_training_options(replace(load_result, project=project), options)
    return (
        replace(load_result, project=load_result.project.reinitialize_weights())
        if should_reinitialize
        else load_result
    )


def _apply_training_options(load_result: LoadResult, options: LoadOptions) -> LoadResult:
    if options.reg is not None and options.lam is not None:
        raise InputError(_("--lambda and --reg both set the penalty. Give only one of them."))
    project, notes = load_result.project, load_result.notes
    if options.seed is not None:  # the split depends on it, and reg depends on the split
        project = project.with_settings(seed=options.seed)
    if options.test_fraction is not None:
        project = with_split(project, options.test_fraction)
        if shortfall := describe_split_shortfall(project, options.test_fraction):
            notes += (shortfall,)
        elif options.weights and project.training_record.is_empty:
            notes += (_("The test score holds only if these weights were not trained on these rows."),)
    if options.validation_fraction is not None:
        project = with_split(project, options.validation_fraction, is_validation=True)
        if shortfall := describe_split_shortfall(project, options.validation_fraction, is_validation=True):
            notes += (shortfall,)
    notation = NOTATIONS[options.notation or THETA.id]
    project = with_course_settings(project, notation, **options.get_explicit_options(*_SETTING_NAMES))
    if options.reg is not None:
        project = with_course_settings(project, CS231N, lam=options.reg)
    requested_settings = Settings(
        project.settings.optimizer, **options.get_explicit_options("early_stopping", "shift", "flip")
    )
    check_training_inputs(
        requested_settings,
        project.image_layout,
        has_validation_rows=project.data.validation_mask.any().item(),
    )
    return LoadResult(project.validate_targets(), notes)
