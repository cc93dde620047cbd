"""The training history as CSV."""

import csv
import io

from nnviz.project.history import History


def format_history_csv(history: History, score_name: str) -> str:
    """Return CSV with J at every recorded iteration, and the other columns only at checkpoints."""
    columns = {"J": "J", "test_J": "test_cost", score_name: "score", f"test_{score_name}": "test_score"}
    if any(checkpoint.validation_cost is not None for checkpoint in history.checkpoints):
        columns |= {"validation_J": "validation_cost", f"validation_{score_name}": "validation_score"}
    rows = {
        iteration: [J, *[None] * (len(columns) - 1)]
        for iteration, J in zip(history.iterations.tolist(), history.costs.tolist())
    }
    rows |= {
        checkpoint.iteration: [getattr(checkpoint, field_name) for field_name in columns.values()]
        for checkpoint in history.checkpoints
    }
    text = io.StringIO()
    csv.writer(text).writerows([("iteration", *columns), *((k, *rows[k]) for k in sorted(rows))])
    return text.getvalue()
