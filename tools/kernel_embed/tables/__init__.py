"""Selector tables: CSV files whose rows each name a kernel and its file. See docs/guides/tables.md.

reader.py and columns.py read the tables, and check.py checks their rows against the kernel files
that catalog.py lists. cpp.py writes the rows as a C++ library, and aiter.py as AITER's own header.
"""
