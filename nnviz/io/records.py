"""The stored form of each value in project and weights files.

A field name here is a key in users' files and must never change. The in-memory classes can be renamed:
only the conversions in this module know both names.
"""

from typing import Literal, Self

import msgspec

from nnviz.datasets.dataset import GeneratorConfig
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Column, Preprocessor
from nnviz.datasets.schema import Schema
from nnviz.datasets.source_layout import SourceLayout, TextFormat
from nnviz.nn.settings import Settings


class ColumnRecord(msgspec.Struct):
    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_column(cls, column: Column) -> Self:
        return cls(column.name, column.categories, column.fill, column.offset, column.scale)

    def to_column(self) -> Column:
        return Column(self.name, self.categories, self.fill, self.offset, self.scale)


class PreprocessorRecord(msgspec.Struct):
    columns: tuple[ColumnRecord, ...]
    standardized: bool = False
    products: tuple[tuple[int, ...], ...] = ()
    sines: tuple[int, ...] = ()


class ImageShapeRecord(msgspec.Struct, omit_defaults=True):
    side: int  # the height
    column_major: bool
    width: int | None = None  # None for a square image
    channels: int = 1
    channels_last: bool = False

    @classmethod
    def from_shape(cls, shape: ImageShape) -> Self:
        width = None if shape.width == shape.height else shape.width
        return cls(shape.height, shape.column_major, width, shape.channels, shape.channels_last)

    def to_shape(self) -> ImageShape:
        width = self.side if self.width is None else self.width
        return ImageShape(self.channels, self.side, width, self.column_major, self.channels_last)


class TextFormatRecord(msgspec.Struct):
    encoding: str
    delimiter: str
    decimal: Literal[".", ","]


class SourceRecord(msgspec.Struct):
    roles: tuple[Literal["feature", "label", "ignored"], ...]
    text_format: TextFormatRecord | None

    @classmethod
    def from_layout(cls, layout: SourceLayout) -> Self:
        text_format = layout.text_format
        decimal: Literal[".", ","] = "," if text_format and text_format.decimal == "," else "."
        return cls(
            layout.roles,
            TextFormatRecord(text_format.encoding, text_format.delimiter, decimal) if text_format else None,
        )

    def to_layout(self) -> SourceLayout:
        text_format = self.text_format
        return SourceLayout(
            self.roles,
            TextFormat(text_format.encoding, text_format.delimiter, text_format.decimal)
            if text_format
            else None,
        )


class SchemaRecord(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    task: Literal["bits", "classes", "values"]
    label: str
    classes: tuple[str, ...]
    outputs: tuple[ColumnRecord, ...]
    preparation: PreprocessorRecord
    picture: ImageShapeRecord | None
    source: SourceRecord | None = None

    @staticmethod
    def from_schema(schema: Schema) -> SchemaRecord:
        preprocessor, image_shape = schema.preprocessor, schema.image_shape
        columns = tuple(map(ColumnRecord.from_column, preprocessor.columns))
        return SchemaRecord(
            task=schema.task,
            label=schema.label,
            classes=schema.classes,
            outputs=tuple(map(ColumnRecord.from_column, schema.outputs)),
            preparation=PreprocessorRecord(
                columns, preprocessor.is_standardized, preprocessor.products, preprocessor.sines
            ),
            picture=ImageShapeRecord.from_shape(image_shape) if image_shape else None,
            source=SourceRecord.from_layout(schema.source) if schema.source else None,
        )

    def to_schema(self) -> Schema:
        record = self.preparation
        columns = tuple(column.to_column() for column in record.columns)
        return Schema(
            Preprocessor(columns, record.standardized, record.products, record.sines),
            self.task,
            tuple(output.to_column() for output in self.outputs),
            self.classes,
            self.label,
            self.picture.to_shape() if self.picture else None,
            self.source.to_layout() if self.source else None,
        )


class GeneratorConfigRecord(msgspec.Struct):
    shape: str
    size: int
    noise: float
    seed: int

    @classmethod
    def from_generator_config(cls, generator_config: GeneratorConfig) -> Self:
        return cls(
            generator_config.shape, generator_config.size, generator_config.noise, generator_config.seed
        )

    def to_generator_config(self) -> GeneratorConfig:
        return GeneratorConfig(self.shape, self.size, self.noise, self.seed)


class SettingsRecord(msgspec.Struct):
    optimizer: str = "gd"
    alpha: float = 1.0
    lam: float = 0.0
    auto_lambda: bool = False
    penalty: str = "l2"
    batch_size: int | None = None
    iterations: int = 2000
    until_converged: bool = True
    precision: str = "double"
    init: str = "random"
    epsilon: float | None = None
    seed: int = 0
    beta1: float = 0.9
    beta2: float | None = None
    decay: float = 0.0
    schedule: str = "inverse"
    decay_interval: int = 1
    early_stopping: int | None = None
    shift: int = 0
    flip: bool = False

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(
            optimizer=settings.optimizer,
            alpha=settings.alpha,
            lam=settings.lam,
            auto_lambda=settings.auto_lambda,
            penalty=settings.penalty,
            batch_size=settings.batch_size,
            iterations=settings.iterations,
            until_converged=settings.until_converged,
            precision=settings.precision,
            init=settings.init,
            epsilon=settings.epsilon,
            seed=settings.seed,
            beta1=settings.beta1,
            beta2=settings.beta2,
            decay=settings.decay,
            schedule=settings.schedule,
            decay_interval=settings.decay_interval,
            early_stopping=settings.early_stopping,
            shift=settings.shift,
            flip=settings.flip,
        )

    def to_settings(self) -> Settings:
        return Settings(
            optimizer=self.optimizer,
            alpha=self.alpha,
            lam=self.lam,
            auto_lambda=self.auto_lambda,
            penalty=self.penalty,
            batch_size=self.batch_size,
            iterations=self.iterations,
            until_converged=self.until_converged,
            precision=self.precision,
            init=self.init,
            epsilon=self.epsilon,
            seed=self.seed,
            beta1=self.beta1,
            beta2=self.beta2,
            decay=self.decay,
            schedule=self.schedule,
            decay_interval=self.decay_interval,
            early_stopping=self.early_stopping,
            shift=self.shift,
            flip=self.flip,
        )
