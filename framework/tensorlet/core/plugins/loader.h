// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_PLUGINS_LOADER_H_
#define TENSORLET_CORE_PLUGINS_LOADER_H_

#include <functional>
#include <string>

#include "tensorlet/c/plugin.h"
#include "tensorlet/core/plugins/runtime.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Loads a library for good, if its ABI version is right and `accept` agrees.
// Otherwise it is unloaded, so that a mended one can take its path.
StatusOr<const TL_Plugin*> OpenPlugin(
    const std::string& path,
    const std::function<Status(const TL_Plugin&)>& accept = nullptr);

// On an error, `runtime` may hold a part of the plugin.
Status AddPlugin(const TL_Plugin& plugin, Runtime& runtime);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_PLUGINS_LOADER_H_
