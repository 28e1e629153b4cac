// SPDX-License-Identifier: Apache-2.0

// For tests: a plugin of another ABI version.

#include "tensorlet/c/plugin.h"

const TL_Plugin* TL_GetPlugin(void) {
  static const TL_Plugin plugin = {.abi_version = 0};
  return &plugin;
}
