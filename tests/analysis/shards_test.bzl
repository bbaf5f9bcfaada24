"""Unit tests of how files are divided, and of names."""

load("@bazel_skylib//lib:unittest.bzl", "asserts", "unittest")
load("//rules/private/map:names.bzl", "unique_name")
load("//rules/private/map:sources.bzl", "shard_of", "shards")

_KEYS = ["hsa/gfx942/kernel_%d.co" % number for number in range(3000)]

def _growth_impl(ctx):
    env = unittest.begin(ctx)
    for count in range(1, 12):
        moves = {(shard_of(key, count), shard_of(key, count + 1)): None for key in _KEYS[:500]}
        asserts.equals(env, [count], [after for before, after in moves if before != after])
    largest = max([len(group) for group in shards([(key,) for key in _KEYS], False).values()])
    asserts.true(env, largest < len(_KEYS) // 8)
    return unittest.end(env)

def _unique_names_impl(ctx):
    env = unittest.begin(ctx)
    labels = ["//a:Aa", "//a:BB", "//a/b:c", "//a:b/c", "//a:b_c", "//a:b-c"]
    asserts.equals(env, len(labels), len({unique_name(label): None for label in labels}))
    return unittest.end(env)

growth_test = unittest.make(_growth_impl)
unique_names_test = unittest.make(_unique_names_impl)
