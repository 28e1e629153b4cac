// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/device/device.h"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace tensorlet {
namespace {

struct CpuDevice : Device {
  CpuDevice() : Device("CPU", 0) {}

  void* Allocate(size_t size) const override {
    return std::malloc(size ? size : 1);
  }
  void Deallocate(void* memory) const override { std::free(memory); }
  Status CopyFromHost(void* to, const void* from, size_t size) const override {
    if (size > 0) std::memcpy(to, from, size);
    return Status();
  }
  Status CopyToHost(void* to, const void* from, size_t size) const override {
    return CopyFromHost(to, from, size);
  }
};

}  // namespace

const Device& Device::Cpu() {
  static const Device* const cpu = new CpuDevice;
  return *cpu;
}

Device::Device(std::string type, int index)
    : type_(std::move(type)),
      index_(index),
      name_("/job:localhost/replica:0/task:0/device:" + type_ + ":" +
            std::to_string(index)) {}

}  // namespace tensorlet
