"""The steps that make a map. Bazel runs them as actions, and the command in one go."""
