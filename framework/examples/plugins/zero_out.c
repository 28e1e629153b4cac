// SPDX-License-Identifier: Apache-2.0

// An example of a kernel plugin. The op ZeroOut sets every element of a tensor
// to zero, except the one at `preserve_index`.

#include <string.h>

#include "tensorlet/c/plugin.h"

static TL_Result ZeroOut(TL_KernelCall* call) {
  const size_t width = 4;  // Of both dtypes.
  const TL_TensorView* x = &call->inputs[0];
  const int64_t kept = call->attr(call, "preserve_index").integer;
  if (kept < 0 || kept >= x->num_elements)
    return (TL_Result){TL_INVALID_ARGUMENT, "preserve_index is out of range"};

  char* out = call->allocate_output(call, x->dtype, x->dims, x->num_dims);
  if (out == NULL) return (TL_Result){TL_RESOURCE_EXHAUSTED, NULL};
  memset(out, 0, x->num_elements * width);
  memcpy(out + kept * width, (const char*)x->data + kept * width, width);
  return (TL_Result){TL_OK, NULL};
}

static const TL_PluginArg kInputs[] = {{.name = "to_zero"}, {0}};
static const TL_PluginArg kOutputs[] = {{.name = "zeroed"}, {0}};
static const TL_AttrValue kFirst = {.integer = 0};
static const TL_PluginAttr kAttrs[] = {
    {.name = "preserve_index", .type = TL_ATTR_INT, .default_value = &kFirst},
    {0},
};
static const TL_PluginOp kOps[] = {
    {.name = "ZeroOut",
     .inputs = kInputs,
     .outputs = kOutputs,
     .attrs = kAttrs},
    {0},
};
static const TL_PluginKernel kKernels[] = {
    {"ZeroOut", "CPU", TL_FLOAT, ZeroOut},
    {"ZeroOut", "CPU", TL_INT32, ZeroOut},
    {0},
};

const TL_Plugin* TL_GetPlugin(void) {
  static const TL_Plugin plugin = {
      .abi_version = TL_PLUGIN_ABI_VERSION, .ops = kOps, .kernels = kKernels};
  return &plugin;
}
