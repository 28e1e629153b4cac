// SPDX-License-Identifier: Apache-2.0

#include "gtest/gtest.h"
#include "tensorlet/core/indexing/broadcast.h"
#include "tensorlet/core/indexing/cursor.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

StatusOr<Shape> Broadcast(const Dims& a, const Dims& b) {
  return BroadcastShapes(MakeShape(a), MakeShape(b));
}

Dims Offsets(const Dims& dims, const Dims& strides) {
  const Shape shape = MakeShape(dims);
  Cursor cursor(shape, strides);
  Dims offsets(shape.num_elements());
  for (int64_t& offset : offsets) offset = cursor.Next();
  return offsets;
}

TEST(BroadcastTest, AlignsTheLastAxes) {
  EXPECT_EQ(Broadcast({5, 1, 3}, {4, 1}).value().dims(), (Dims{5, 4, 3}));
  EXPECT_EQ(Broadcast({}, {2}).value().dims(), Dims{2});
}

TEST(BroadcastTest, OneStretchesToZero) {
  EXPECT_EQ(Broadcast({1, 0}, {0, 1}).value().dims(), (Dims{0, 0}));
}

TEST(BroadcastTest, NamesIncompatibleShapes) {
  EXPECT_EQ(Broadcast({2, 3}, {2}).status().message(),
            "Incompatible shapes: [2,3] vs. [2]");
}

TEST(BroadcastTest, StretchedAxesHaveNoStride) {
  EXPECT_EQ(BroadcastStrides(MakeShape({2, 1, 3}), MakeShape({7, 2, 5, 3})),
            (Dims{0, 3, 0, 1}));
}

TEST(CursorTest, VisitsAScalarOnce) { EXPECT_EQ(Offsets({}, {}), Dims{0}); }

TEST(CursorTest, Transposes) {
  EXPECT_EQ(Offsets({3, 2}, {1, 3}), (Dims{0, 3, 1, 4, 2, 5}));
}

TEST(CursorTest, RepeatsAMiddleAxis) {
  EXPECT_EQ(Offsets({2, 2, 2}, {2, 0, 1}), (Dims{0, 1, 0, 1, 2, 3, 2, 3}));
}

}  // namespace
}  // namespace tensorlet
