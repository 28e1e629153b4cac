// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_REGISTRY_OP_DEF_H_
#define TENSORLET_CORE_REGISTRY_OP_DEF_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensorlet/core/tensor/dtype.h"

namespace tensorlet {

using AttrValue = std::variant<bool, DataType, std::vector<int64_t>>;
using Attrs = std::map<std::string, AttrValue, std::less<>>;

// In the order of AttrValue's alternatives.
enum class AttrType { kBool, kType, kIntList };

struct AttrDef {
  std::string name;
  AttrType type;
  std::optional<AttrValue> default_value = std::nullopt;
};

struct InputDef {
  std::string name;
  // The inputs that fix no dtype must share one, and that one picks the kernel.
  std::optional<DataType> dtype = std::nullopt;
};

// What an op takes and gives, whichever kernel computes it.
struct OpDef {
  std::string name;
  std::vector<InputDef> inputs;
  std::vector<AttrDef> attrs = {};
  size_t num_outputs = 1;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_REGISTRY_OP_DEF_H_
