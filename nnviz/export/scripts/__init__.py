"""Generators of standalone scripts."""
