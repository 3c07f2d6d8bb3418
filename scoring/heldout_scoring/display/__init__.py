"""A board's columns and words, defined once for the page, the exports, the report and the terminal.

Nothing here draws, so nothing here needs matplotlib.
"""
