"""The steps of layers that are not dense. Each shows one unit in numbers, as an instance of its formula."""
