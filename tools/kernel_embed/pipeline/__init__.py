"""The steps from files to a map: collect, read and check, pack, and link.

Bazel and the command each fill in a MapSpec, and then run the same steps. Files that are only
examined, for example by `inspect` or for a table, go through just the first two.
"""
