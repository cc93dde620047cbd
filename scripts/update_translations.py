"""Bring the Chinese catalogue up to date with the source, compile it, and list what is left to translate.

Run `.venv/bin/python scripts/update_translations.py`, fill in each empty msgstr of nnviz.po, and run it
again. Commit both nnviz.po and nnviz.mo.
"""

import ast
import sys
from functools import cache
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parents[1]
SOURCE_DIRECTORY = ROOT / "nnviz"
PO_PATH = ROOT / "resources" / "translations" / "zh_CN" / "LC_MESSAGES" / "nnviz.po"
MO_PATH = PO_PATH.with_suffix(".mo")
HEADER_COMMENT = "# nnviz in Simplified Chinese. The translation is model-written."


class PlainCatalog(Catalog):
    """A catalog without dates, authors or tool versions in its header, so that output is reproducible."""

    mime_headers = property(
        lambda self: [
            ("Project-Id-Version", "nnviz"),
            ("Language", "zh_CN"),
            ("Plural-Forms", "nplurals=1; plural=0;"),
            ("MIME-Version", "1.0"),
            ("Content-Type", "text/plain; charset=utf-8"),
            ("Content-Transfer-Encoding", "8bit"),
        ]
    )


@cache
def extract_messages() -> dict[str, str | None]:
    """Map each message in the source to its plural form, or to None if it has one form."""
    texts: dict[str, str | None] = {}
    for path in SOURCE_DIRECTORY.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            match node:
                case ast.Call(ast.Name("_" | "N_"), [ast.Constant(str(text))]):
                    texts.setdefault(text, None)
                case ast.Call(ast.Name("ngettext"), [ast.Constant(str(text)), ast.Constant(str(plural)), _]):
                    texts[text] = plural
    return texts


def read_translations() -> dict[str, str]:
    """Map each message, by its singular form, to its translation. Chinese has one form."""
    with PO_PATH.open("rb") as file:
        messages = [message for message in read_po(file, abort_invalid=True) if message.id]
    return dict((m.id[0], m.string[0]) if m.pluralizable else (m.id, m.string) for m in messages)


def render_catalog(texts: dict[str, str]) -> tuple[bytes, bytes]:
    """Return the contents of the .po and .mo files for `texts`."""
    catalog = PlainCatalog("zh_CN", header_comment=HEADER_COMMENT, fuzzy=False)
    for english, chinese in sorted(texts.items()):
        plural = extract_messages().get(english)
        message = catalog.add((english, plural), (chinese,)) if plural else catalog.add(english, chinese)
        message.flags.clear()  # Babel misdetects "90% of" as a format string
    po, mo = BytesIO(), BytesIO()
    write_po(po, catalog, width=0, no_location=True)
    write_mo(mo, catalog)
    return po.getvalue().rstrip() + b"\n", mo.getvalue()


def main() -> int:
    old_translations = read_translations()
    new_translations = {english: old_translations.get(english, "") for english in extract_messages()}
    for path, contents in zip((PO_PATH, MO_PATH), render_catalog(new_translations)):
        path.write_bytes(contents)
    for english in sorted(
        old_translations.keys() - new_translations.keys()
    ):  # a reworded message can often reuse these
        print(f"Removed: {english!r}\n         {old_translations[english]!r}")
    missing = sorted(english for english in new_translations if not new_translations[english])
    for english in missing:
        print(f"Untranslated: {english!r}")
    print(
        f"{len(new_translations) - len(missing)} of {len(new_translations)} texts are translated in {PO_PATH}"
    )
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
