// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/matmul/matmul.h"

#include "tensorlet/core/indexing/broadcast.h"
#include "tensorlet/core/indexing/cursor.h"
#include "tensorlet/core/kernels/matmul/multiply.h"

namespace tensorlet {
namespace {

Layout MatrixLayout(const Shape& shape, bool transpose) {
  const int64_t rows = shape.dim(shape.rank() - 2);
  const int64_t columns = shape.dim(shape.rank() - 1);
  return transpose ? Layout{columns, rows, 1, columns}
                   : Layout{rows, columns, columns, 1};
}

Shape BatchShape(const Shape& shape) {
  return Shape::Create(Dims(shape.dims().begin(), shape.dims().end() - 2))
      .value();
}

struct MatMul {
  template <typename T>
  static Status Compute(KernelContext& context) {
    const Tensor& a = context.input(0);
    const Tensor& b = context.input(1);
    const auto refuse = [&](const std::string& problem) {
      return InvalidArgument(problem + ": " + a.shape().ToString() + " and " +
                             b.shape().ToString());
    };
    if (a.shape().rank() < 2 || b.shape().rank() < 2)
      return refuse("Inputs need a rank of at least 2");
    const Layout left =
        MatrixLayout(a.shape(), context.attr<bool>("transpose_a"));
    const Layout right =
        MatrixLayout(b.shape(), context.attr<bool>("transpose_b"));
    if (left.columns != right.rows) return refuse("Matrix size-incompatible");

    const Shape a_batch = BatchShape(a.shape());
    const Shape b_batch = BatchShape(b.shape());
    TL_DECLARE_OR_RETURN(batch, BroadcastShapes(a_batch, b_batch));
    Dims dims = batch.dims();
    dims.insert(dims.end(), {left.rows, right.columns});
    TL_DECLARE_OR_RETURN(shape, Shape::Create(dims));
    TL_DECLARE_OR_RETURN(out, context.AllocateOutput<T>(shape));

    Cursor a_at(batch, BroadcastStrides(a_batch, batch));
    Cursor b_at(batch, BroadcastStrides(b_batch, batch));
    for (int64_t i = 0; i < shape.num_elements();
         i += left.rows * right.columns) {
      Multiply(a.data<T>() + a_at.Next() * left.rows * left.columns, left,
               b.data<T>() + b_at.Next() * right.rows * right.columns, right,
               out + i);
    }
    return Status();
  }
};

}  // namespace

Status RegisterMatMulOp(Registry& registry) {
  return registry.AddOp({"MatMul",
                         {{"a"}, {"b"}},
                         {{"transpose_a", AttrType::kBool, false},
                          {"transpose_b", AttrType::kBool, false}}},
                        Numbers::Kernels<MatMul>());
}

}  // namespace tensorlet
