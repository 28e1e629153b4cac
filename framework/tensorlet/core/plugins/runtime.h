// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_PLUGINS_RUNTIME_H_
#define TENSORLET_CORE_PLUGINS_RUNTIME_H_

#include "tensorlet/core/device/device_set.h"
#include "tensorlet/core/filesystem/filesystems.h"
#include "tensorlet/core/registry/registry.h"

namespace tensorlet {

// All that a plugin can add to.
struct Runtime {
  Registry registry;
  DeviceSet devices;
  Filesystems filesystems;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_PLUGINS_RUNTIME_H_
