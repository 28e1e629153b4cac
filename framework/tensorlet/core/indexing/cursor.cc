// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/indexing/cursor.h"

#include <utility>

namespace tensorlet {

Cursor::Cursor(const Shape& shape, Dims strides)
    : dims_(shape.dims()), strides_(std::move(strides)) {
  if (dims_.empty()) {  // A scalar is one row of one element.
    dims_.push_back(1);
    strides_.push_back(0);
  }
  index_.resize(dims_.size() - 1);
  step_ = strides_.back();
  left_in_row_ = dims_.back();
}

// Out of line, to keep it out of every kernel's code.
Cursor::~Cursor() = default;

void Cursor::NextRow() {
  left_in_row_ = dims_.back();
  offset_ -= step_ * left_in_row_;
  for (int axis = static_cast<int>(index_.size()) - 1; axis >= 0; --axis) {
    offset_ += strides_[axis];
    if (++index_[axis] < dims_[axis]) return;
    offset_ -= strides_[axis] * dims_[axis];
    index_[axis] = 0;
  }
}

}  // namespace tensorlet
