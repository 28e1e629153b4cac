// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_INDEXING_CURSOR_H_
#define TENSORLET_CORE_INDEXING_CURSOR_H_

#include <cstdint>

#include "tensorlet/core/tensor/shape.h"

namespace tensorlet {

// Walks the positions of a shape in row-major order, and gives the offset of
// each in a buffer with the given strides. Broadcasting, transposing and
// reducing are each a choice of strides.
class Cursor {
 public:
  Cursor(const Shape& shape, Dims strides);
  ~Cursor();

  // Returns the offset of the current position, and moves on.
  int64_t Next() {
    const int64_t offset = offset_;
    offset_ += step_;
    if (--left_in_row_ == 0) NextRow();
    return offset;
  }

 private:
  void NextRow();

  Dims dims_;
  Dims strides_;
  Dims index_;  // On every axis but the last.
  int64_t step_;
  int64_t left_in_row_;
  int64_t offset_ = 0;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_INDEXING_CURSOR_H_
