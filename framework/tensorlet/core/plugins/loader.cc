// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/plugins/loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <memory>

#include "tensorlet/core/plugins/plugin_ops.h"
#include "tensorlet/core/status/catching.h"

namespace tensorlet {
namespace {

constexpr int kMaxDevices = 1024;

class PluginDevice : public Device {
 public:
  PluginDevice(const TL_PluginDevice& table, int index)
      : Device(table.type, index), table_(table) {}

  void* Allocate(size_t size) const override {
    return table_.allocate(index(), size);
  }
  void Deallocate(void* memory) const override {
    table_.deallocate(index(), memory);
  }
  Status CopyFromHost(void* to, const void* from, size_t size) const override {
    return Check(table_.copy_from_host(index(), to, from, size));
  }
  Status CopyToHost(void* to, const void* from, size_t size) const override {
    return Check(table_.copy_to_host(index(), to, from, size));
  }

 private:
  Status Check(TL_Result result) const {
    return ForeignStatus(result.code, result.message).About(name());
  }

  const TL_PluginDevice& table_;
};

Status CheckDeviceType(const std::string& type) {
  if (type[0] < 'A' || type[0] > 'Z' ||
      type.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") !=
          std::string::npos) {
    return InvalidArgument("'" + type + "' is not a device type in capitals");
  }
  return Status();
}

Status AddDevices(const TL_PluginDevice& table, DeviceSet& devices) {
  const std::string type = table.type;
  TL_RETURN_IF_ERROR(CheckDeviceType(type));
  if (!table.allocate || !table.deallocate || !table.copy_from_host ||
      !table.copy_to_host) {
    return InvalidArgument("Device " + type + " lacks a function");
  }
  if (table.count < 0 || table.count > kMaxDevices) {
    return InvalidArgument("The count of " + type + " is not from 0 to " +
                           std::to_string(kMaxDevices));
  }
  for (int index = 0; index < table.count; ++index) {
    TL_RETURN_IF_ERROR(
        devices.Add(std::make_shared<PluginDevice>(table, index)));
  }
  return Status();
}

StatusOr<const TL_Plugin*> FindPlugin(void* library, const std::string& path) {
  const auto get =
      reinterpret_cast<decltype(&TL_GetPlugin)>(dlsym(library, "TL_GetPlugin"));
  const TL_Plugin* plugin = get ? get() : nullptr;
  if (plugin == nullptr)
    return InvalidArgument(
        path + " is not a plugin: it has no TL_GetPlugin, or that gave NULL");
  if (plugin->abi_version != TL_PLUGIN_ABI_VERSION) {
    return Status(
        Code::kFailedPrecondition,
        path + " has plugin ABI version " +
            std::to_string(plugin->abi_version) +
            ", but this tensorlet has version " +
            std::to_string(TL_PLUGIN_ABI_VERSION) +
            ". Rebuild it against this tensorlet's plugin.h, or remove it");
  }
  return plugin;
}

}  // namespace

StatusOr<const TL_Plugin*> OpenPlugin(
    const std::string& path,
    const std::function<Status(const TL_Plugin&)>& accept) {
  if (access(path.c_str(), F_OK) != 0)
    return Status(Code::kNotFound, "No such file").About(path);
  // dlopen would search the system's folders for a name without a slash.
  const std::string file =
      path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return InvalidArgument(dlerror()).About("Cannot load " + path);

  const TL_Plugin* plugin = nullptr;
  const Status status = Catching([&]() -> Status {
    TL_DECLARE_OR_RETURN(found, FindPlugin(library, path));
    plugin = found;
    return accept ? accept(*plugin).About(path) : Status();
  });
  if (status.ok()) return plugin;
  dlclose(library);
  return status;
}

Status AddPlugin(const TL_Plugin& plugin, Runtime& runtime) {
  for (auto* op = plugin.ops; op && op->name; ++op)
    TL_RETURN_IF_ERROR(AddPluginOp(*op, runtime.registry));
  for (auto* kernel = plugin.kernels; kernel && kernel->op; ++kernel) {
    TL_RETURN_IF_ERROR(AddPluginKernel(*kernel, runtime.registry));
    TL_RETURN_IF_ERROR(CheckDeviceType(kernel->device_type));
  }
  for (auto* device = plugin.devices; device && device->type; ++device)
    TL_RETURN_IF_ERROR(AddDevices(*device, runtime.devices));
  for (auto* table = plugin.filesystems; table && table->scheme; ++table)
    TL_RETURN_IF_ERROR(runtime.filesystems.Add(*table));
  return Status();
}

}  // namespace tensorlet
