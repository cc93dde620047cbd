"""Translation of user-visible text."""

import gettext
import re
from collections.abc import Mapping

from nnviz.resources import get_resource_path

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

# The text of each @placeholder in a message, until `notation.notations.set_notation` replaces it.
DEFAULT_SYMBOLS = {
    "weight": "Θ", "accumulator": "Δ", "gradient": "D", "bias": "Θⱼ₀", "bias_accumulator": "Δⱼ₀",
    "bias_gradient": "Dⱼ₀", "weighted_input": "z", "activation": "a", "error": "δ", "input": "x",
    "target": "y", "output": "h", "hypothesis": "h_Θ(x)", "activation_function": "g", "cost": "J",
    "example_cost": "cost", "example_count": "m", "learning_rate": "α", "regularization": "λ",
    "parameters": "Θ", "activation_gradient": "∂cost/∂a",
    "output_activation": "a⁽ᴸ⁾", "output_error": "δ⁽ᴸ⁾", "weighted_error": "Θᵀδ",
}  # fmt: skip

_symbols: Mapping[str, str] = DEFAULT_SYMBOLS
_language_code = "en"
_catalog = gettext.NullTranslations()


def set_language(locale: str) -> None:
    """Select zh_CN if `locale` names any Chinese locale, and English otherwise."""
    global _language_code, _catalog
    _language_code = "zh_CN" if locale.lower().startswith(("zh", "chinese")) else "en"
    _catalog = gettext.translation(
        "nnviz", get_resource_path("translations"), [_language_code], fallback=True
    )


def get_language() -> str:
    return _language_code


def set_symbols(symbols: Mapping[str, str]) -> None:
    global _symbols
    _symbols = symbols


def expand_symbols(text: str) -> str:
    """Replace each placeholder in `text`, such as @cost, by its symbol in the active notation."""
    return (
        re.sub(r"@([a-z_]+)", lambda match: _symbols.get(match[1], match[0]), text) if "@" in text else text
    )


def _(text: str) -> str:
    return expand_symbols(_catalog.gettext(text)) if text else ""


def ngettext(singular: str, plural: str, count: int) -> str:
    """Translate the form of a message that agrees with `count`."""
    return expand_symbols(_catalog.ngettext(singular, plural, count))


def N_(text: str) -> str:
    """Mark `text` for extraction into the catalog. `_` translates it at display time."""
    return text
