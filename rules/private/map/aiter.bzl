"""Tells AITER's sources which header holds their map."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":sources.bzl", "path_in_package")

visibility("//rules/...")

_MACRO = "AITER_EMBEDDED_HSA_HEADER"

def _is_macro(define):
    return define.partition("=")[0] == _MACRO

def _without_macro(context):
    """Removes the define from a dep that is itself an AITER map, so that the define of the joining map wins."""
    if not any([_is_macro(define) for define in context.defines.to_list()]):
        return context
    return cc_common.create_compilation_context(
        defines = depset([define for define in context.defines.to_list() if not _is_macro(define)]),
        framework_includes = context.framework_includes,
        headers = context.headers,
        includes = context.includes,
        quote_includes = context.quote_includes,
        system_includes = depset(transitive = [context.system_includes, context.external_includes]),
    )

def _aiter_define_impl(ctx):
    infos = [dep[CcInfo] for dep in ctx.attr.deps if CcInfo in dep]
    if ctx.attr.aiter:
        infos = [
            CcInfo(compilation_context = _without_macro(info.compilation_context), linking_context = info.linking_context)
            for info in infos
        ]
        flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts
        if not any([_is_macro(text.removeprefix("-D").removeprefix("/D")) for text in ctx.attr.defines + flags]):
            path = "/".join([part for part in (ctx.label.package, path_in_package(ctx.file.header)) if part])
            define = cc_common.create_compilation_context(defines = depset(['%s="%s"' % (_MACRO, path)]))
            infos.append(CcInfo(compilation_context = define))
    runfiles = ctx.runfiles().merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])
    return [cc_common.merge_cc_infos(cc_infos = infos), DefaultInfo(runfiles = runfiles)]

# This is a rule because a macro cannot see into a select(). It sits between a map's library and its deps.
aiter_define = rule(
    implementation = _aiter_define_impl,
    attrs = {
        "aiter": attr.bool(),
        "defines": attr.string_list(),
        "deps": attr.label_list(),
        "header": attr.label(allow_single_file = True),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
)
