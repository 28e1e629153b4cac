// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_DEVICE_DEVICE_H_
#define TENSORLET_CORE_DEVICE_DEVICE_H_

#include <cstddef>
#include <string>

#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Where tensors lie and kernels run. It must outlive its tensors.
class Device {
 public:
  static const Device& Cpu();

  Device(std::string type, int index);
  virtual ~Device() = default;

  const std::string& type() const { return type_; }
  int index() const { return index_; }
  // "/job:localhost/replica:0/task:0/device:CPU:0".
  const std::string& name() const { return name_; }
  bool is_cpu() const { return this == &Cpu(); }

  // Null when there is no room. Only the CPU's memory may be read directly.
  virtual void* Allocate(size_t size) const = 0;
  virtual void Deallocate(void* memory) const = 0;
  virtual Status CopyFromHost(void* memory, const void* host,
                              size_t size) const = 0;
  virtual Status CopyToHost(void* host, const void* memory,
                            size_t size) const = 0;

 private:
  std::string type_;
  int index_;
  std::string name_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_DEVICE_DEVICE_H_
