"""Paths of the bundled resource files."""

from pathlib import Path


def get_resource_path(*parts: str) -> Path:
    """Return a path under resources/, which is inside the package in a wheel and beside it in a checkout."""
    package_directory = Path(__file__).parent
    bundled_directory = package_directory / "resources"
    return (
        bundled_directory if bundled_directory.is_dir() else package_directory.parent / "resources"
    ).joinpath(*parts)
