"""Unit tests of how files are divided, and of names."""

load("@bazel_skylib//lib:unittest.bzl", "asserts", "unittest")
load("//rules/private/map:names.bzl", "unique_name")
load("//rules/private/map:shards.bzl", "shards_by_hash", "shards_by_name")

_KEYS = ["hsa/gfx942/kernel_%d.co" % number for number in range(3000)]

def _shards_by_key(keys):
    shards = shards_by_hash([struct(key = key) for key in keys])
    return {source.key: number for number, sources in shards.items() for source in sources}

def _growth_impl(ctx):
    env = unittest.begin(ctx)
    for count in range(1, 10):
        fewer = _shards_by_key(_KEYS[:144 * count])
        more = _shards_by_key(_KEYS[:144 * (count + 1)])
        moves = {(number, more[key]): None for key, number in fewer.items()}
        asserts.equals(env, [count], [after for before, after in moves if before != after])
    largest = max([len(group) for group in shards_by_hash([struct(key = key) for key in _KEYS]).values()])
    asserts.true(env, largest < len(_KEYS) // 8)
    return unittest.end(env)

def _like_names_impl(ctx):
    env = unittest.begin(ctx)
    sources = [struct(key = key.replace("gfx942", arch)) for key in _KEYS[:1500] for arch in ("gfx942", "gfx950")]
    before = shards_by_name(sources)
    asserts.equals(env, len(sources), len([source for group in before.values() for source in group]))
    for group in before.values():
        asserts.true(env, len(group) <= len(sources) // 5)
        asserts.equals(env, len(group), 2 * len({source.key.rpartition("/")[2]: None for source in group}))
    after = shards_by_name(sources + [struct(key = "hsa/gfx942/kernel_555_wide.co")])
    asserts.equals(env, 1, len([number for number in after if after[number] != before.get(number)]))
    return unittest.end(env)

def _unique_names_impl(ctx):
    env = unittest.begin(ctx)
    labels = ["//a:Aa", "//a:BB", "//a/b:c", "//a:b/c", "//a:b_c", "//a:b-c"]
    asserts.equals(env, len(labels), len({unique_name(label): None for label in labels}))
    return unittest.end(env)

growth_test = unittest.make(_growth_impl)
like_names_test = unittest.make(_like_names_impl)
unique_names_test = unittest.make(_unique_names_impl)
