"""The steps from files to a map: collect, read and check, pack, and link.

Bazel and the command each fill in a MapSpec, and then take the same steps. Files that are only looked
at, as by `inspect` or a table, take the first two.
"""
