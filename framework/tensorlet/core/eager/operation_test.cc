// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/eager/operation.h"

#include "gtest/gtest.h"
#include "tensorlet/core/eager/test_runner.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

Status Pick(KernelContext& context) {
  return context.AddOutput(context.input(context.attr<bool>("second") ? 1 : 0));
}

class OperationTest : public testing::Test {
 protected:
  StatusOr<Tensor> Run(const OpDef& def, const std::vector<Tensor>& inputs,
                       const Attrs& attrs = {}) {
    Registry registry;
    TL_RETURN_IF_ERROR(registry.AddOp(def, {{DataType::kInt32, Pick}}));
    return RunOp(registry, def.name, inputs, attrs);
  }

  const AttrDef second_ = {"second", AttrType::kBool, false};
  const OpDef pick_ = {"Pick", {{"a"}, {"b"}}, {second_}};
  const Tensor one_ = MakeTensor<int32_t>({}, {1});
  const Tensor two_ = MakeTensor<int32_t>({}, {2});
  const Tensor yes_ = MakeTensor<bool>({}, {true});
};

TEST_F(OperationTest, UsesTheDefaultUntilAnAttributeIsSet) {
  EXPECT_EQ(Values<int32_t>(Run(pick_, {one_, two_}).value()), std::vector{1});
  EXPECT_EQ(
      Values<int32_t>(Run(pick_, {one_, two_}, {{"second", true}}).value()),
      std::vector{2});
}

TEST_F(OperationTest, RefusesUnknownAndMistypedAttributes) {
  EXPECT_EQ(Operation(pick_).SetAttr("third", true).message(),
            "No attribute is named third [Op:Pick]");
  EXPECT_EQ(Operation(pick_).SetAttr("second", Dims{1}).message(),
            "Attribute second has another type [Op:Pick]");
}

TEST_F(OperationTest, NeedsAttributesThatHaveNoDefault) {
  const OpDef strict = {"Strict", {{"a"}}, {{"second", AttrType::kBool}}};
  EXPECT_EQ(Run(strict, {one_}).status().message(),
            "Attribute second is not set [Op:Strict]");
}

TEST_F(OperationTest, CountsInputs) {
  EXPECT_EQ(Run(pick_, {one_}).status().message(),
            "Expected 2 inputs, but got 1 [Op:Pick]");
}

TEST_F(OperationTest, InputsShareADtype) {
  EXPECT_EQ(Run(pick_, {one_, yes_}).status().message(),
            "Input b was expected to be int32, but is bool [Op:Pick]");
}

TEST_F(OperationTest, InputOfFixedDtypeDoesNotPickTheKernel) {
  const OpDef fixed = {"Fixed", {{"a", DataType::kBool}, {"b"}}, {second_}};
  EXPECT_TRUE(Run(fixed, {yes_, one_}, {{"second", true}}).ok());
  EXPECT_EQ(Run(fixed, {one_, one_}).status().code(), Code::kInvalidArgument);
}

TEST_F(OperationTest, MissingOutputIsAnInternalError) {
  const OpDef pair = {"Pair", {{"a"}}, {second_}, {{"x"}, {"y"}}};
  EXPECT_EQ(Run(pair, {one_}).status().code(), Code::kInternal);
}

TEST_F(OperationTest, OutputOfAnotherDtypeIsAnInternalError) {
  const OpDef test = {"Test", {{"a"}}, {second_}, {{"x", DataType::kBool}}};
  EXPECT_EQ(Run(test, {one_}).status().code(), Code::kInternal);
}

}  // namespace
}  // namespace tensorlet
