"""The diagram of a network that is not dense: one column of feature maps, cells or bars for each layer."""
