"""The lesson file format and its goals."""
