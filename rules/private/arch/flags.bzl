"""The rules that implement the command-line flags //rules:archs and //rules:form."""

load("//rules/private:providers.bzl", "ArchsInfo")
load(":archs.bzl", "parse_devices")

visibility("//rules/...")

FormInfo = provider(doc = "The value of the flag `//rules:form`.", fields = ["form"])

_FORMS = ("auto", "assembly", "source")

def _archs_flag_impl(ctx):
    return [ArchsInfo(devices = parse_devices(ctx.build_setting_value, "--%s" % ctx.label))]

archs_flag = rule(
    implementation = _archs_flag_impl,
    build_setting = config.string_list(flag = True),
)

def _form_flag_impl(ctx):
    if ctx.build_setting_value not in _FORMS:
        fail("--%s is '%s'. Choose from: %s." % (ctx.label, ctx.build_setting_value, ", ".join(_FORMS)))
    return [FormInfo(form = ctx.build_setting_value)]

form_flag = rule(
    implementation = _form_flag_impl,
    build_setting = config.string(flag = True),
)

ARCHS_ATTR = {"_archs": attr.label(default = "//rules:archs", providers = [ArchsInfo])}

def listed_devices(ctx):
    """The value of the arch flag, for a rule that has ARCHS_ATTR."""
    return ctx.attr._archs[ArchsInfo].devices
