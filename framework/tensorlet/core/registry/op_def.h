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

using AttrValue = std::variant<bool, DataType, std::vector<int64_t>, int64_t,
                               double, std::string>;
using Attrs = std::map<std::string, AttrValue, std::less<>>;

// In the order of AttrValue's alternatives.
enum class AttrType { kBool, kType, kIntList, kInt, kFloat, kString };

inline AttrType TypeOf(const AttrValue& value) {
  return static_cast<AttrType>(value.index());
}

struct AttrDef {
  std::string name;
  AttrType type;
  std::optional<AttrValue> default_value = std::nullopt;
};

// An input or an output. Its dtype is fixed, or an attribute's value, or else
// the op's own: the one that all such inputs share, which picks the kernel.
// Where there is no such input, the first output's dtype picks it.
struct ArgDef {
  std::string name;
  std::optional<DataType> dtype = std::nullopt;
  std::string type_attr = "";
};

// What an op takes and gives, whichever kernel computes it.
struct OpDef {
  // Null if there is none.
  const AttrDef* FindAttr(const std::string& attr_name) const {
    for (const AttrDef& attr : attrs) {
      if (attr.name == attr_name) return &attr;
    }
    return nullptr;
  }

  std::string name;
  std::vector<ArgDef> inputs;
  std::vector<AttrDef> attrs = {};
  std::vector<ArgDef> outputs = {{"output"}};
  // Whether two runs on the same inputs may differ.
  bool is_stateful = false;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_REGISTRY_OP_DEF_H_
