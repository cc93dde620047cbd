"""python -m tests.benchmarks [training] [convolution] [frames] [startup] [features] [endurance] [exercises]

Prints Markdown tables. All benchmarks except `training` and `exercises` need a display, such as `xvfb-run`.
PyTorch is included in the comparison if it is installed.
"""

import compileall
import subprocess
import sys
from pathlib import Path

import nnviz

DEFAULT_BENCHMARKS = ("training", "frames", "startup", "features")

compileall.compile_dir(Path(nnviz.__file__).parent, quiet=1)  # pip precompiles the other packages
for benchmark_name in sys.argv[1:] or DEFAULT_BENCHMARKS:
    # A separate process isolates each benchmark from the imports and memory use of the others.
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{benchmark_name}"], check=True)
