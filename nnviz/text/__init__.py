"""Parsing of table cells, and matching of names and categories."""
