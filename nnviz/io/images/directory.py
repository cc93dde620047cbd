"""List the image files of a directory that has one subdirectory for each class."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.io.formats import IMAGE_SUFFIXES
from nnviz.io.streams import create_read_error
from nnviz.limits import MAX_DIRECTORY_ENTRIES
from nnviz.text.matching import format_list

_METADATA = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_SUBSET = re.compile(
    r"(?:.*[-_ ])?(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)"
    r"|(?P<validation>val(?:id(?:ation)?)?|dev))(?:[-_ ]?(?:set|data|images))?",
    re.IGNORECASE,
)


@dataclass
class DirectoryListing:
    """The images in `paths`, each with an index into `class_names` and a flag for the test set."""

    paths: list[Path] = field(default_factory=list)
    class_indices: list[int] = field(default_factory=list)
    test_flags: list[bool] = field(default_factory=list)
    class_names: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


def list_image_files(directory: Path) -> tuple[list[Path], list[str]]:
    """Return the images below `directory` in natural order, and a note on the other files."""
    images: list[Path] = []
    others: list[Path] = []
    for path in _iterate_files(directory):
        (images if path.suffix.lower() in IMAGE_SUFFIXES else others).append(path)
    if not images:
        raise InputError(
            _("The directory “{path}” holds no image files, such as PNG or JPEG.").format(path=directory)
        )
    return sorted(images, key=_get_natural_key), _describe_skipped_files(others, directory)


def _get_natural_key(path: Path) -> list[list[str | int]]:
    """Sort key with which 2.png precedes 10.png."""
    return [
        [int(token) if index % 2 else token for index, token in enumerate(re.split(r"([0-9]+)", part))]
        for part in path.parts
    ]


def _iterate_files(directory: Path) -> Iterator[Path]:
    def raise_read_error(error: OSError) -> None:
        raise create_read_error(error.filename, error.strerror)

    entry_count, visited = 0, set()
    for parent, directory_names, file_names in directory.walk(
        on_error=raise_read_error, follow_symlinks=True
    ):
        if (target := parent.resolve()) in visited:  # a symbolic link can form a cycle
            directory_names.clear()
            continue
        visited.add(target)
        entry_count += len(directory_names) + len(file_names)
        if entry_count > MAX_DIRECTORY_ENTRIES:
            raise InputError(
                _("“{path}” holds more than {limit:,} files. Use fewer images.").format(
                    path=directory, limit=MAX_DIRECTORY_ENTRIES
                )
            )
        directory_names[:] = sorted(name for name in directory_names if not _METADATA.fullmatch(name))
        paths = (parent / name for name in file_names if not _METADATA.fullmatch(name))
        yield from filter(Path.is_file, paths)


def _describe_skipped_files(paths: list[Path], directory: Path) -> list[str]:
    text = ngettext(
        "{count:,} file is not used: {names}.", "{count:,} files are not used: {names}.", len(paths)
    )
    names = format_list((path.relative_to(directory).as_posix() for path in sorted(paths)), 4)
    return [text.format(count=len(paths), names=names)] if paths else []


def list_labelled_images(directory: Path, *, allow_one_class: bool) -> DirectoryListing:
    """List `class/image` or `subset/class/image`, after any single directory that encloses them."""
    paths, notes = list_image_files(directory)
    parts = {path: path.relative_to(directory).parts[:-1] for path in paths}
    while len({names[0] for names in parts.values() if names}) == 1 and any(n[1:] for n in parts.values()):
        parts = {path: names[1:] for path, names in parts.items()}
    subsets = {names[0]: _SUBSET.fullmatch(names[0]) for names in parts.values() if names[1:]}
    subset_by_name = {name: match.lastgroup for name, match in subsets.items() if match}
    test_subset = "test" if "test" in subset_by_name.values() else "validation"
    listing, labels, unused_paths = DirectoryListing(notes=notes), [], []
    for path, names in parts.items():
        subset: str | None = "train"
        if "train" in subset_by_name.values():
            subset, names = subset_by_name.get(names[0]) if names else None, names[1:]
        if names and subset in ("train", test_subset):
            listing.paths.append(path)
            listing.test_flags.append(subset != "train")
            labels.append(names[0])
        else:
            unused_paths.append(path)
    # Reversed, so that the training set's spelling of a name comes last and is kept.
    spellings = {
        name.casefold(): name for _flag, name in sorted(zip(listing.test_flags, labels), reverse=True)
    }
    if len(spellings) < (1 if allow_one_class else 2):
        raise InputError(
            _(
                "“{path}” needs one subdirectory of images for each class, and at least two classes, "
                "such as cat/1.png and dog/1.png."
            ).format(path=directory)
        )
    # PyTorch's ImageFolder and Keras number the classes in this order too, unless the names are numbers.
    is_numeric = all(name.isdecimal() for name in spellings)
    listing.class_names = tuple(sorted(spellings.values(), key=int if is_numeric else str))
    index_by_key = {name.casefold(): index for index, name in enumerate(listing.class_names)}
    listing.class_indices = [index_by_key[name.casefold()] for name in labels]
    listing.notes += _describe_skipped_files(unused_paths, directory)
    if any(listing.test_flags):
        test_names = (name for name, subset in subset_by_name.items() if subset == test_subset)
        listing.notes.append(
            _("The test set is the file’s own: {names}.").format(names=format_list(test_names))
        )
    return listing
