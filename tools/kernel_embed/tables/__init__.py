"""Selector tables: CSV files whose rows each name a kernel and its file. See docs/tables.md.

reader.py and columns.py read them, and check.py holds them to a catalog.py of files. cpp.py
writes them as a C++ library of ours, and aiter.py as AITER's own header.
"""
