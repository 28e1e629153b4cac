// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_PLUGINS_LOADER_H_
#define TENSORLET_CORE_PLUGINS_LOADER_H_

#include <string>

#include "tensorlet/c/plugin.h"
#include "tensorlet/core/plugins/runtime.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Loads a library for good, and checks its ABI version.
StatusOr<const TL_Plugin*> OpenPlugin(const std::string& path);

// On an error, `runtime` may hold a part of the plugin.
Status AddPlugin(const TL_Plugin& plugin, Runtime& runtime);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_PLUGINS_LOADER_H_
