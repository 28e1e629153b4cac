load("//tensorflow:rules.bzl", "script")

script(
    name = "calculate_full_version",
    text = """[[ $2 == nightly ]] && date '+"2.21.0-dev%Y%m%d"' || echo '"2.21.0"'""",
)
