"""Resident memory of the window and trainer processes during ten minutes of maximum-speed training."""

import math

import numpy as np
import psutil

import nnviz
from tests.benchmarks.timing import (
    close_window,
    open_window,
    print_table_header,
    print_table_row,
    run_event_loop,
)

if __name__ == "__main__":
    window = open_window(
        nnviz.load("spiral").with_settings(iterations=10**12, until_converged=False, lam=0.01)
    )
    training = window.session.training
    training.set_speed(math.inf)
    training.start_training()
    print_table_header("Minute", "Passes", "Window, MB", "Trainer, MB", "Frame p99, ms")
    for minute in range(1, 11):
        intervals = run_event_loop(60)
        memory_sizes_mb = (
            psutil.Process(pid).memory_info().rss / 1e6 for pid in (None, training.child.process.pid)
        )
        iteration_count = window.session.document.state.iteration
        print_table_row(
            minute,
            f"{iteration_count:,}",
            *(f"{size:.0f}" for size in memory_sizes_mb),
            f"{np.percentile(intervals, 99):.0f}",
        )
    close_window(window)
