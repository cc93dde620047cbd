"""The classic mistakes of hand calculation. Those of backpropagation and J are in `nn.mistakes`."""

from typing import NamedTuple

from nnviz.i18n import N_, _
from nnviz.notation.mistake_texts import get_mistake_fix, get_mistake_title


class MistakeText(NamedTuple):
    title: str
    fix: str


_TEXTS = {
    "too-few-decimals": (N_("Too few decimals"), N_("Keep at least three decimals in every value.")),
    "bias-omitted": (N_("The bias is left out"), N_("Add the bias to every weighted sum.")),
    "weights-transposed": (
        N_("The weight matrix is transposed"),
        N_("Use the weights on the edges that lead into the unit, not those that leave an input."),
    ),
    "activation-omitted": (
        N_("@activation_function is not applied"),
        N_("Apply @activation_function to each z, and pass that result on."),
    ),
    "sigmoid-sign-flipped": (
        N_("The sigmoid’s exponent has the wrong sign"),
        N_("The sigmoid is 1/(1 + exp(−z)), with a minus sign before z."),
    ),
    "softmax-as-sigmoid": (
        N_("The sigmoid is used instead of softmax"),
        N_("Divide each exp(z) by the sum of exp(z) over all outputs."),
    ),
    "cost-target-swapped": (
        N_("The cross-entropy uses the wrong term"),
        N_("The cost is −ln @output where y = 1, and −ln(1 − @output) where y = 0."),
    ),
    "missing-output-derivative": (
        N_("No @activation_function′ in the output’s @error"),
        N_("With the squared error, multiply @output − y by @activation_function′(z)."),
    ),
    "gradient-uses-z": (
        N_("The gradient uses z instead of a"),
        N_("Multiply the error where a weight ends by the activation where it starts."),
    ),
    "update-sign-flipped": (
        N_("The update goes up the gradient"),
        N_("The weights move against the gradient, so check the sign of the step."),
    ),
    "learning-rate-omitted": (
        N_("@learning_rate is left out"),
        N_("Multiply the step by @learning_rate."),
    ),
    "momentum-omitted": (
        N_("The previous average is left out"),
        N_("Keep β times the previous value, and add the new gradient’s term to it."),
    ),
    "momentum-other-form": (
        N_("Another form of momentum is used"),
        N_("Courses differ in the factor 1 − β. Use the formula in the problem."),
    ),
    "betas-swapped": (
        N_("β and 1 − β are swapped"),
        N_("β multiplies the previous average, and 1 − β the new term."),
    ),
    "gradient-not-squared": (N_("The gradient is not squared"), N_("s averages the square of the gradient.")),
    "correction-exponent-omitted": (
        N_("The bias correction lacks its exponent"),
        N_("Divide by 1 − βᵗ, where t is the number of this step."),
    ),
    "correction-omitted": (
        N_("The bias correction is left out"),
        N_("Divide v and s by 1 − βᵗ, and use these corrected values in the update."),
    ),
    "square-root-omitted": (N_("The square root is left out"), N_("Divide by the square root of ŝ.")),
    "kernel-flipped": (
        N_("The kernel is flipped"),
        N_("A convolutional layer lays the kernel on the image as it is written, without rotating it."),
    ),
    "pooling-swapped": (
        N_("Maximum and average are swapped"),
        N_("Max pooling keeps the largest value of each window, and average pooling their mean."),
    ),
    "pooling-stride-one": (
        N_("The pooling windows overlap"),
        N_("Move the window by its stride, 2, so that each value is in one window."),
    ),
    "shape-transposed": (
        N_("Rows and columns are swapped"),
        N_("Check which axis has the units, so that the matrix product is defined."),
    ),
    "bias-not-counted": (
        N_("The biases are not counted"),
        N_("Each unit or filter has one bias besides its weights."),
    ),
    "inputs-count-bias": (
        N_("The bias is counted as an input"),
        N_("The biases are in @bias, so @weight has one entry for each input and unit."),
    ),
    "channels-not-counted": (
        N_("The input channels are not counted"),
        N_("A filter has one kernel for each channel of its input."),
    ),
    "output-size-off-by-one": (
        N_("The output is one position too small"),
        N_("The output size is ⌊(n + 2p − f)/s⌋ + 1: the first position counts too."),
    ),
}


def describe_mistake(mistake_id: str) -> MistakeText:
    """Return the title and the fix of any mistake, in the active language and notation."""
    if mistake_id in _TEXTS:
        return MistakeText(*map(_, _TEXTS[mistake_id]))
    return MistakeText(get_mistake_title(mistake_id), get_mistake_fix(mistake_id))
