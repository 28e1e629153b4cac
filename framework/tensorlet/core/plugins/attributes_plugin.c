// SPDX-License-Identifier: Apache-2.0

// For tests: an op with the types of attribute that no built-in op has.

#include "tensorlet/c/plugin.h"

static const TL_PluginArg kOutputs[] = {{.name = "y"}, {0}};
static const TL_PluginAttr kAttrs[] = {
    {.name = "label", .type = TL_ATTR_STRING},
    {.name = "weight", .type = TL_ATTR_FLOAT},
    {0},
};
static const TL_PluginOp kOps[] = {
    {.name = "Labelled", .outputs = kOutputs, .attrs = kAttrs}, {0}};

const TL_Plugin* TL_GetPlugin(void) {
  static const TL_Plugin plugin = {.abi_version = TL_PLUGIN_ABI_VERSION,
                                   .ops = kOps};
  return &plugin;
}
