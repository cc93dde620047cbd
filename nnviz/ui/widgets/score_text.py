"""The text of the score label below a list of examples."""

from nnviz.datasets.dataset import Dataset
from nnviz.i18n import _
from nnviz.notation.hidden_values import is_hidden
from nnviz.project.evaluation import Evaluation


def format_score(data: Dataset, evaluation: Evaluation | None) -> str:
    if evaluation is None or evaluation.score is None or is_hidden(evaluation.h.flat[0]):
        return ""
    if data.task != "values" and evaluation.test_score is None and data.m <= 256:
        return _("{right} of {m} right").format(right=round(evaluation.score * data.m), m=data.m)
    template = "R² {:.3f}" if data.task == "values" else "{:.2%}" if data.m >= 2000 else "{:.1%}"
    training_text = template.format(max(evaluation.score, -99))
    if evaluation.test_score is None:
        return training_text
    return _("{training} · test {test}").format(
        training=training_text, test=template.format(max(evaluation.test_score, -99)).removeprefix("R² ")
    )
