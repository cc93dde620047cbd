"""Readers of image arrays, image files and directories of them."""
