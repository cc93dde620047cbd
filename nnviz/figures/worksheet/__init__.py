"""Exercise sheets and worked solutions, as blocks of shapes that flow down a page."""
