// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/registry/registry.h"

#include "gtest/gtest.h"

namespace tensorlet {
namespace {

struct Echo {
  template <typename T>
  static Status Compute(KernelContext& context) {
    return context.AddOutput(context.input(0));
  }
};

class RegistryTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(
        registry_.AddOp({"Echo", {{"x"}}}, Floats::Kernels<Echo>()).ok());
  }

  Registry registry_;
};

TEST_F(RegistryTest, FindsAnOpByName) {
  EXPECT_EQ(registry_.FindOp("Echo").value()->inputs[0].name, "x");
  EXPECT_EQ(registry_.FindOp("echo").status().code(), Code::kNotFound);
}

TEST_F(RegistryTest, FindsAKernelByDtype) {
  EXPECT_EQ(registry_.FindKernel("Echo", DataType::kFloat64).value().compute,
            &Echo::Compute<double>);
  EXPECT_EQ(registry_.FindKernel("Echo", DataType::kBool).status().message(),
            "No kernel for dtype bool");
}

TEST_F(RegistryTest, AddsAKernelToAnExistingOp) {
  ASSERT_TRUE(
      registry_.AddKernel("Echo", {DataType::kBool, Echo::Compute<bool>}).ok());
  EXPECT_TRUE(registry_.FindKernel("Echo", DataType::kBool).ok());
}

TEST_F(RegistryTest, RefusesDuplicates) {
  EXPECT_EQ(registry_.AddOp({"Echo", {}}).code(), Code::kAlreadyExists);
  EXPECT_EQ(
      registry_.AddKernel("Echo", {DataType::kFloat32, Echo::Compute<float>})
          .code(),
      Code::kAlreadyExists);
}

TEST_F(RegistryTest, RefusesAKernelWithoutAnOp) {
  EXPECT_EQ(registry_.AddKernel("Other", {DataType::kBool, Echo::Compute<bool>})
                .code(),
            Code::kNotFound);
}

}  // namespace
}  // namespace tensorlet
