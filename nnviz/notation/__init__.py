"""Mathematical symbols, markup and number formats."""
