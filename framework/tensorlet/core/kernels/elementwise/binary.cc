// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/elementwise/binary.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>

#include "tensorlet/core/indexing/broadcast.h"
#include "tensorlet/core/indexing/cursor.h"

namespace tensorlet {
namespace {

// Both propagate NaN.
struct Maximum {
  template <typename T>
  T operator()(T x, T y) const {
    return x > y || std::isnan(x) ? x : y;
  }
};

struct Minimum {
  template <typename T>
  T operator()(T x, T y) const {
    return x < y || std::isnan(x) ? x : y;
  }
};

// The remainder has the sign of the divisor, as in Python.
struct FloorMod {
  template <typename T>
  T operator()(T x, T y) const {
    T remainder;
    if constexpr (std::is_integral_v<T>) {
      remainder = y == -1 ? 0 : x % y;  // The lowest integer % -1 traps.
    } else {
      remainder = std::fmod(x, y);
    }
    return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y
                                                        : remainder;
  }
};

struct FloorDiv {
  template <typename T>
  T operator()(T x, T y) const {
    if constexpr (std::is_integral_v<T>) {
      if (y == -1) return -x;  // The lowest integer / -1 traps.
      return x / y - (x % y != 0 && (x < 0) != (y < 0));
    } else {
      return std::floor(x / y);
    }
  }
};

struct Pow {
  template <typename T>
  T operator()(T x, T y) const {
    if constexpr (std::is_integral_v<T>) {
      T power = 1;
      for (; y > 0; y /= 2, x *= x) {
        if (y % 2 != 0) power *= x;
      }
      return power;
    } else {
      return std::pow(x, y);
    }
  }
};

// Refuses the integers for which a function has no result.
template <typename Function, typename T>
Status CheckRightOperand(const T* begin, const T* end) {
  if constexpr (std::is_integral_v<T>) {
    if constexpr (std::is_same_v<Function, Pow>) {
      if (std::any_of(begin, end, [](T y) { return y < 0; })) {
        return InvalidArgument(
            "Integers to negative integer powers are not allowed");
      }
    } else if constexpr (std::is_same_v<Function, FloorDiv> ||
                         std::is_same_v<Function, FloorMod>) {
      if (std::find(begin, end, 0) != end)
        return InvalidArgument("Integer division by zero");
    }
  }
  return Status();
}

template <typename Function, typename T>
void Apply(const void* xs, Cursor& x_at, const void* ys, Cursor& y_at,
           void* out, int64_t size) {
  using Result = decltype(Function()(T(), T()));
  for (int64_t i = 0; i < size; ++i) {
    static_cast<Result*>(out)[i] =
        Function()(static_cast<const T*>(xs)[x_at.Next()],
                   static_cast<const T*>(ys)[y_at.Next()]);
  }
}

// What all the kernels share. It is no template, so it is compiled only once.
Status Broadcast(KernelContext& context, DataType result,
                 decltype(Apply<Pow, float>) apply) {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  TL_DECLARE_OR_RETURN(shape, BroadcastShapes(x.shape(), y.shape()));
  TL_DECLARE_OR_RETURN(out, context.ForwardOrAllocateOutput(result, shape));
  Cursor x_at(shape, BroadcastStrides(x.shape(), shape));
  Cursor y_at(shape, BroadcastStrides(y.shape(), shape));
  apply(x.data<void>(), x_at, y.data<void>(), y_at, out, shape.num_elements());
  return Status();
}

template <typename Function>
struct Binary {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Tensor& y = context.input(1);
    TL_RETURN_IF_ERROR(
        CheckRightOperand<Function>(y.data<T>(), y.data<T>() + y.size()));
    return Broadcast(context, DataTypeOf<decltype(Function()(T(), T()))>(),
                     Apply<Function, T>);
  }
};

}  // namespace

Status RegisterBinaryOps(Registry& registry) {
  const std::pair<const char*, std::vector<KernelDef>> ops[] = {
      {"AddV2", Numbers::Kernels<Binary<std::plus<>>>()},
      {"FloorDiv", Numbers::Kernels<Binary<FloorDiv>>()},
      {"FloorMod", Numbers::Kernels<Binary<FloorMod>>()},
      {"LogicalAnd", Bools::Kernels<Binary<std::logical_and<>>>()},
      {"LogicalOr", Bools::Kernels<Binary<std::logical_or<>>>()},
      {"Maximum", Numbers::Kernels<Binary<Maximum>>()},
      {"Minimum", Numbers::Kernels<Binary<Minimum>>()},
      {"Mul", Numbers::Kernels<Binary<std::multiplies<>>>()},
      {"Pow", Numbers::Kernels<Binary<Pow>>()},
      {"RealDiv", Floats::Kernels<Binary<std::divides<>>>()},
      {"Sub", Numbers::Kernels<Binary<std::minus<>>>()},
  };
  for (const auto& [name, kernels] : ops) {
    TL_RETURN_IF_ERROR(registry.AddOp({name, {{"x"}, {"y"}}}, kernels));
  }
  const std::pair<const char*, std::vector<KernelDef>> comparisons[] = {
      {"Equal", AllTypes::Kernels<Binary<std::equal_to<>>>()},
      {"Greater", Numbers::Kernels<Binary<std::greater<>>>()},
      {"GreaterEqual", Numbers::Kernels<Binary<std::greater_equal<>>>()},
      {"Less", Numbers::Kernels<Binary<std::less<>>>()},
      {"LessEqual", Numbers::Kernels<Binary<std::less_equal<>>>()},
      {"NotEqual", AllTypes::Kernels<Binary<std::not_equal_to<>>>()},
  };
  for (const auto& [name, kernels] : comparisons) {
    TL_RETURN_IF_ERROR(registry.AddOp(
        {name, {{"x"}, {"y"}}, {}, {{"output", DataType::kBool}}}, kernels));
  }
  return Status();
}

}  // namespace tensorlet
