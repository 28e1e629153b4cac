#include "gtest/gtest.h"

TEST(Sums, Small) { EXPECT_EQ(1 + 1, 2); }
TEST(Sums, Large) { EXPECT_EQ(1000 + 1000, 2000); }
