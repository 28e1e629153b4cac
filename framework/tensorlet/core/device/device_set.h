// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_DEVICE_DEVICE_SET_H_
#define TENSORLET_CORE_DEVICE_DEVICE_SET_H_

#include <memory>
#include <string>
#include <vector>

#include "tensorlet/core/device/device.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// The CPU, and the devices that were added.
class DeviceSet {
 public:
  DeviceSet();

  Status Add(std::shared_ptr<const Device> device);

  // Takes a full name or a part of one, such as "cpu:0" or "/device:CPU:*".
  // Gives null for a name that leaves the device open, such as "".
  StatusOr<const Device*> Find(const std::string& name) const;

  std::vector<std::string> Names() const;

 private:
  std::vector<std::shared_ptr<const Device>> devices_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_DEVICE_DEVICE_SET_H_
