load(":rules.bzl", "string_flag")

string_flag(
    name = "python_version",
    build_setting_default = "",
)
