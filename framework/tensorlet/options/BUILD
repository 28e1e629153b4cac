# SPDX-License-Identifier: Apache-2.0

# What `select` can ask of a build. tools/bazelrc/options.bazelrc has a --config for each.

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "asan",
    define_values = {"asan": "true"},
)

config_setting(
    name = "matmul_threaded",
    define_values = {"matmul": "threaded"},
)

config_setting(
    name = "monolithic",
    define_values = {"framework_shared_object": "false"},
)

# No platform has this, so a target that asks for it is skipped. @platforms//:incompatible would
# need a repository that is downloaded.
constraint_value(
    name = "unsupported",
    constraint_setting = ":support",
)

constraint_setting(name = "support")
