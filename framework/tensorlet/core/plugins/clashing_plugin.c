// SPDX-License-Identifier: Apache-2.0

// For tests: a plugin whose first op is new, and whose second is built in.

#include "tensorlet/c/plugin.h"

static const TL_PluginArg kArgs[] = {{.name = "x"}, {0}};
static const TL_PluginOp kOps[] = {
    {.name = "Novel", .inputs = kArgs, .outputs = kArgs},
    {.name = "Neg", .inputs = kArgs, .outputs = kArgs},
    {0},
};

const TL_Plugin* TL_GetPlugin(void) {
  static const TL_Plugin plugin = {.abi_version = TL_PLUGIN_ABI_VERSION,
                                   .ops = kOps};
  return &plugin;
}
