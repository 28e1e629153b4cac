// SPDX-License-Identifier: Apache-2.0

// The process's ops, devices and filesystems.

#include <atomic>
#include <list>
#include <mutex>
#include <set>
#include <stdexcept>

#include "tensorlet/c/internal.h"
#include "tensorlet/core/filesystem/posix/posix.h"
#include "tensorlet/core/kernels/builtin_ops.h"
#include "tensorlet/core/kernels/random/random.h"
#include "tensorlet/core/plugins/loader.h"

namespace {

struct Process {
  Process() {
    tl::Status status = tl::RegisterBuiltinOps(runtimes.back().registry);
    if (status.ok()) status = runtimes.back().filesystems.Add(kPosixFilesystem);
    if (!status.ok()) throw std::logic_error(status.ToString());
  }

  std::mutex loading;
  std::set<const TL_Plugin*> loaded;
  // The old ones are kept, so that readers need no lock.
  std::list<tl::Runtime> runtimes{1};
  std::atomic<const tl::Runtime*> current = &runtimes.back();
};

Process& TheProcess() {
  // Never destroyed, because another thread may run an op during exit.
  static auto* const process = new Process;
  return *process;
}

}  // namespace

const tl::Runtime& tl::c::CurrentRuntime() { return *TheProcess().current; }

TL_Status* TL_LoadLibrary(const char* path, TL_StringList** ops) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(path != nullptr && *path != 0);
    Process& process = TheProcess();
    const std::lock_guard lock(process.loading);
    tl::Runtime next = *process.current;
    const auto add = [&](const TL_Plugin& plugin) {
      return process.loaded.count(&plugin) ? tl::Status()
                                           : tl::AddPlugin(plugin, next);
    };
    TL_DECLARE_OR_RETURN(plugin, tl::OpenPlugin(path, add));
    if (process.loaded.count(plugin) == 0) {
      process.current = &process.runtimes.emplace_back(std::move(next));
      process.loaded.insert(plugin);
    }
    std::vector<std::string> names;
    for (auto* op = plugin->ops; op && op->name; ++op)
      names.push_back(op->name);
    return ops ? GiveStrings(std::move(names), ops) : tl::Status();
  });
}

TL_Status* TL_ListDevices(TL_StringList** names) {
  return Guard(
      [&] { return GiveStrings(CurrentRuntime().devices.Names(), names); });
}

TL_Status* TL_RestartRandomStreams(void) {
  return Guard([] {
    tl::RestartRandomStreams();
    return tl::Status();
  });
}
