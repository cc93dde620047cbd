"""Functions with a fixed meaning, such as one layer or one update rule. Each is one `Family`."""
