"""The migration of data set files of version 1, which hold no plan: it follows from what they recorded.

They recorded a reading, its notes and the axes, and their rows hold the options of the upload. The wording and
the few rules here are those of release 0.1.0. They describe stored data, so they never change with the reader.
"""
