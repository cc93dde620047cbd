"""Readers of tables, and their conversion to datasets."""
