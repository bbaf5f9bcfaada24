"""The steps that make a map: collect, then check and pack, then link.

Both doors fill in one MapSpec. Bazel then runs the steps as actions, and the command in one go.
"""
