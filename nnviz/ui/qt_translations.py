"""Translations of Qt's own strings that are missing from the catalogues that Qt ships."""

from PySide6.QtCore import QCoreApplication, QObject, QTranslator

from nnviz.i18n import get_language
from nnviz.resources import get_resource_path


def install_supplementary_translator(parent: QObject) -> None:
    """Install the current language's supplement, if it has one, until `parent` is deleted."""
    translator = QTranslator(parent)
    if translator.load(f"qt_supplement_{get_language()}", str(get_resource_path("translations"))):
        QCoreApplication.installTranslator(translator)
