"""The exercise types, and the generation of a student's variant."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from random import Random

import numpy as np

from nnviz.errors import InputError
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems import backpropagation, convolution, cost, forward, gate, optimizers, shapes
from nnviz.exercises.variant import Givens, Variant
from nnviz.i18n import N_, _
from nnviz.validation import check_choice

MAX_ATTEMPTS = 3000
MIN_SEPARATION = 2.5  # between two answers, in tolerances; above 2, no value matches both
MIN_MAGNITUDE = 0.02  # of the largest entry of an answer, and of two thirds of the entries of a vector


@dataclass(frozen=True, kw_only=True)
class ExerciseType:
    title: str  # untranslated
    draw_givens: Callable[[Random, ExerciseOptions], Givens | None]  # None rejects this attempt
    build_variant: Callable[[Givens], Variant]  # in the active notation and language
    option_names: tuple[str, ...] = ()  # those of "architecture", "lam" and "alpha" that it uses
    default_sizes: tuple[int, ...] = ()  # of its network, if it uses "architecture"


EXERCISE_TYPES = {
    "gate": ExerciseType(
        title=N_("Design logic gates"),
        draw_givens=gate.draw_gate_givens,
        build_variant=gate.build_gate_variant,
    ),
    "forward": ExerciseType(
        title=N_("A forward pass"),
        draw_givens=forward.draw_forward_givens,
        build_variant=forward.build_forward_variant,
        default_sizes=forward.DEFAULT_SIZES,
        option_names=("architecture",),
    ),
    "cost": ExerciseType(
        title=N_("The regularised cost"),
        draw_givens=cost.draw_cost_givens,
        build_variant=cost.build_cost_variant,
        default_sizes=cost.DEFAULT_SIZES,
        option_names=("architecture", "lam"),
    ),
    "backprop": ExerciseType(
        title=N_("One step of backpropagation"),
        draw_givens=backpropagation.draw_backpropagation_givens,
        build_variant=backpropagation.build_backpropagation_variant,
        default_sizes=backpropagation.DEFAULT_SIZES,
        option_names=("architecture", "lam", "alpha"),
    ),
    "shapes": ExerciseType(
        title=N_("Shapes and parameter counts"),
        draw_givens=shapes.draw_shapes_givens,
        build_variant=shapes.build_shapes_variant,
        default_sizes=shapes.DEFAULT_SIZES,
        option_names=("architecture",),
    ),
    "convolution": ExerciseType(
        title=N_("Convolution and pooling"),
        draw_givens=convolution.draw_convolution_givens,
        build_variant=convolution.build_convolution_variant,
    ),
    "momentum": ExerciseType(
        title=N_("Two steps with momentum"),
        draw_givens=optimizers.draw_momentum_givens,
        build_variant=optimizers.build_momentum_variant,
        option_names=("alpha",),
    ),
    "adam": ExerciseType(
        title=N_("One step of Adam"),
        draw_givens=optimizers.draw_adam_givens,
        build_variant=optimizers.build_adam_variant,
        option_names=("alpha",),
    ),
}


def get_exercise_type(type_id: str) -> ExerciseType:
    check_choice("exercise", type_id, EXERCISE_TYPES)
    return EXERCISE_TYPES[type_id]


def get_exercise_title(options: ExerciseOptions) -> str:
    return options.title or _(get_exercise_type(options.type_id).title)


def generate_variant(options: ExerciseOptions, student_id: str) -> Variant:
    """Return the variant of `student_id`. It depends only on the arguments and the active notation."""
    exercise_type = get_exercise_type(options.type_id)
    rng = Random(f"{options.type_id}/{options.seed}/{student_id}")
    for _attempt in range(MAX_ATTEMPTS):
        givens = exercise_type.draw_givens(rng, options)
        if givens and is_suitable(variant := exercise_type.build_variant(givens)):
            return variant
    raise InputError(
        _(
            "No numbers were found for which every answer is large enough, and differs from the classic "
            "mistakes at three decimals. Use fewer layers, or @learning_rate and @regularization between 0.1 "
            "and 2."
        )
    )


def is_suitable(variant: Variant) -> bool:
    """Return whether no answer vanishes, and the right and the classic wrong answers are all distinct."""
    for question in variant.questions:
        magnitudes = np.abs(question.expected)
        is_small = (magnitudes > 0) & (magnitudes < MIN_MAGNITUDE)
        if magnitudes.max() < MIN_MAGNITUDE or (magnitudes.ndim < 2 and is_small.mean() > 1 / 3):
            return False
    for question in variant.questions:
        answers = [np.zeros(question.shape), question.expected]
        answers += [answer.value for answer in variant.list_wrong_answers(question)]
        min_distance = MIN_SEPARATION * variant.tolerances[question.name]
        if not all(np.abs(first - second).max() > min_distance for first, second in combinations(answers, 2)):
            return False
    return True
