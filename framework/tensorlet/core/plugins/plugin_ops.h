// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_PLUGINS_PLUGIN_OPS_H_
#define TENSORLET_CORE_PLUGINS_PLUGIN_OPS_H_

#include "tensorlet/c/plugin.h"
#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

Status AddPluginOp(const TL_PluginOp& op, Registry& registry);
Status AddPluginKernel(const TL_PluginKernel& kernel, Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_PLUGINS_PLUGIN_OPS_H_
