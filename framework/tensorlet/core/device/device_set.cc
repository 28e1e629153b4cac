// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/device/device_set.h"

#include <strings.h>

#include <cstring>
#include <utility>

namespace tensorlet {

DeviceSet::DeviceSet() {
  devices_.emplace_back(&Device::Cpu(), [](const Device*) {});
}

Status DeviceSet::Add(std::shared_ptr<const Device> device) {
  if (Find(device->name()).ok()) {
    return Status(Code::kAlreadyExists,
                  "Device " + device->name() + " is already registered");
  }
  devices_.push_back(std::move(device));
  return Status();
}

StatusOr<const Device*> DeviceSet::Find(const std::string& name) const {
  std::string rest = name[0] == '/' ? name.substr(1) : name;
  if (!rest.empty() && rest.back() != '/') rest += '/';
  const auto skip = [&](const char* prefix) {
    if (rest.rfind(prefix, 0) == 0) rest.erase(0, std::strlen(prefix));
  };
  for (const char* part : {"job:localhost/", "replica:0/", "task:0/"})
    skip(part);
  if (rest.empty()) return nullptr;
  skip("device:");

  std::string known;
  for (const auto& device : devices_) {
    const std::string& type = device->type();
    const std::string unit = type + ":" + std::to_string(device->index());
    for (const std::string& form : {unit, type, type + ":*"}) {
      if (strcasecmp(rest.c_str(), (form + "/").c_str()) == 0)
        return device.get();
    }
    known += (known.empty() ? "" : ", ") + unit;
  }
  return InvalidArgument("Unknown device " + name + ". This process has " +
                         known);
}

std::vector<std::string> DeviceSet::Names() const {
  std::vector<std::string> names;
  for (const auto& device : devices_) names.push_back(device->name());
  return names;
}

}  // namespace tensorlet
