"""Readers of weights and of other frameworks' models."""
