// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_REGISTRY_REGISTRY_H_
#define TENSORLET_CORE_REGISTRY_REGISTRY_H_

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tensorlet/core/registry/kernel.h"
#include "tensorlet/core/registry/op_def.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Ops by name, and their kernels by dtype and device type. Once filled, any
// thread may read it.
class Registry {
 public:
  Status AddOp(const OpDef& op, const std::vector<KernelDef>& kernels = {});
  Status AddKernel(const std::string& op, KernelDef kernel);

  // The definition lives as long as the registry.
  StatusOr<const OpDef*> FindOp(const std::string& name) const;
  StatusOr<KernelDef> FindKernel(const std::string& op, DataType dtype,
                                 const std::string& device_type = "CPU") const;

 private:
  std::map<std::string, OpDef> ops_;
  std::map<std::tuple<std::string, DataType, std::string>, KernelDef> kernels_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_REGISTRY_REGISTRY_H_
