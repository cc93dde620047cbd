"""The keys of the glossary's entries, in order. They are part of the lesson and project formats."""

GLOSSARY_KEYS = (
    *("x", "bias", "L", "s", "Theta", "weight", "z", "g", "a"),
    *("h", "y", "m", "J", "delta", "D", "alpha", "lambda"),
)
