"""Users' tables and arrays in, and the same tables out.

`formats` opens a source, `read` takes it through a plan to cells, and `fill` gives it back with its gaps filled.
"""
