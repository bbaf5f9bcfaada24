"""Analysis tests of the actions that the rules register."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")

def _inputs_impl(ctx):
    env = analysistest.begin(ctx)
    kernels = [
        file.short_path.removeprefix("examples/quickstart/hsa/")
        for action in analysistest.target_actions(env)
        for file in action.inputs.to_list()
        if file.extension == "co"
    ]
    asserts.equals(env, ctx.attr.expected, sorted(kernels))
    return analysistest.end(env)

def _inputs_test(archs):
    return analysistest.make(
        _inputs_impl,
        attrs = {"expected": attr.string_list()},
        config_settings = {str(Label("//rules:archs")): archs},
    )

all_inputs_test = _inputs_test([])
gfx942_inputs_test = _inputs_test(["gfx942", "sm_90"])

def _refusal_impl(ctx):
    env = analysistest.begin(ctx)
    for cause in ctx.attr.causes:
        asserts.expect_failure(env, cause)
    return analysistest.end(env)

refusal_test = analysistest.make(_refusal_impl, expect_failure = True, attrs = {"causes": attr.string_list()})

def _typo_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.expect_failure(env, "'gfx924' is not a known architecture; the nearest is 'gfx942'")
    return analysistest.end(env)

typo_test = analysistest.make(_typo_impl, expect_failure = True)
