// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/array/array.h"

#include <algorithm>
#include <numeric>

#include "tensorlet/core/indexing/broadcast.h"
#include "tensorlet/core/indexing/cursor.h"

namespace tensorlet {
namespace {

// Outputs the first input, read with `strides`, as a tensor of `shape`.
template <typename T>
Status Gather(KernelContext& context, const Shape& shape, const Dims& strides) {
  TL_DECLARE_OR_RETURN(out, context.AllocateOutput<T>(shape));
  const T* in = context.input(0).data<T>();
  Cursor at(shape, strides);
  std::generate_n(out, shape.num_elements(), [&] { return in[at.Next()]; });
  return Status();
}

// Works out the one size that may be given as -1.
StatusOr<Shape> InferShape(const Shape& from, Dims dims) {
  const auto unknown = std::find(dims.begin(), dims.end(), -1);
  if (unknown == dims.end()) return Shape::Create(dims);
  const Status refusal = InvalidArgument("Cannot reshape " + from.ToString() +
                                         " to " + DimsToString(dims));
  *unknown = 1;
  const StatusOr<Shape> rest = Shape::Create(dims);
  const int64_t known = rest.ok() ? rest.value().num_elements() : 0;
  if (known == 0 || from.num_elements() % known != 0) return refusal;
  *unknown = from.num_elements() / known;
  return Shape::Create(dims);
}

struct Identity {
  template <typename T>
  static Status Compute(KernelContext& context) {
    return context.AddOutput(context.input(0));
  }
};

struct Reshape {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Tensor& x = context.input(0);
    TL_DECLARE_OR_RETURN(shape,
                         InferShape(x.shape(), context.attr<Dims>("shape")));
    return context.AddOutput(x.Reshaped(shape));
  }
};

struct BroadcastTo {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Shape& from = context.input(0).shape();
    TL_DECLARE_OR_RETURN(to, Shape::Create(context.attr<Dims>("shape")));
    TL_DECLARE_OR_RETURN(both, BroadcastShapes(from, to));
    if (both.dims() != to.dims()) {
      return InvalidArgument("Cannot broadcast " + from.ToString() + " to " +
                             to.ToString());
    }
    return Gather<T>(context, to, BroadcastStrides(from, to));
  }
};

struct Transpose {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Shape& from = context.input(0).shape();
    const Dims& perm = context.attr<Dims>("perm");
    Dims axes(from.rank());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::is_permutation(axes.begin(), axes.end(), perm.begin(),
                             perm.end())) {
      return InvalidArgument(DimsToString(perm) + " is not a permutation of " +
                             DimsToString(axes));
    }
    const Dims from_strides = from.Strides();
    Dims dims, strides;
    for (int64_t axis : perm) {
      dims.push_back(from.dim(axis));
      strides.push_back(from_strides[axis]);
    }
    return Gather<T>(context, Shape::Create(dims).value(), strides);
  }
};

struct Select {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Tensor& condition = context.input(0);
    const Tensor& x = context.input(1);
    const Tensor& y = context.input(2);
    TL_DECLARE_OR_RETURN(choices, BroadcastShapes(x.shape(), y.shape()));
    TL_DECLARE_OR_RETURN(shape, BroadcastShapes(condition.shape(), choices));
    TL_DECLARE_OR_RETURN(out, context.AllocateOutput<T>(shape));
    Cursor condition_at(shape, BroadcastStrides(condition.shape(), shape));
    Cursor x_at(shape, BroadcastStrides(x.shape(), shape));
    Cursor y_at(shape, BroadcastStrides(y.shape(), shape));
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      const T if_true = x.data<T>()[x_at.Next()];
      const T if_false = y.data<T>()[y_at.Next()];
      out[i] = condition.data<bool>()[condition_at.Next()] ? if_true : if_false;
    }
    return Status();
  }
};

}  // namespace

Status RegisterArrayOps(Registry& registry) {
  const AttrDef shape = {"shape", AttrType::kIntList};
  const AttrDef perm = {"perm", AttrType::kIntList};
  TL_RETURN_IF_ERROR(registry.AddOp({"BroadcastTo", {{"input"}}, {shape}},
                                    AllTypes::Kernels<BroadcastTo>()));
  TL_RETURN_IF_ERROR(registry.AddOp({"Identity", {{"input"}}},
                                    AllTypes::Kernels<Identity>(kAnyDevice)));
  TL_RETURN_IF_ERROR(registry.AddOp({"Reshape", {{"tensor"}}, {shape}},
                                    AllTypes::Kernels<Reshape>(kAnyDevice)));
  TL_RETURN_IF_ERROR(registry.AddOp(
      {"SelectV2", {{"condition", DataType::kBool}, {"x"}, {"y"}}},
      AllTypes::Kernels<Select>()));
  TL_RETURN_IF_ERROR(registry.AddOp({"StopGradient", {{"input"}}},
                                    AllTypes::Kernels<Identity>(kAnyDevice)));
  return registry.AddOp({"Transpose", {{"x"}}, {perm}},
                        AllTypes::Kernels<Transpose>());
}

}  // namespace tensorlet
