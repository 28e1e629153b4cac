// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/eager/operation.h"

#include "gtest/gtest.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

Status Pick(KernelContext& context) {
  return context.AddOutput(context.input(context.attr<bool>("second") ? 1 : 0));
}

class OperationTest : public testing::Test {
 protected:
  Operation Define(const OpDef& def) {
    EXPECT_TRUE(registry_.AddOp(def, {{DataType::kInt32, Pick}}).ok());
    return Operation::Create(registry_, def.name).value();
  }

  Registry registry_;
  const AttrDef second_ = {"second", AttrType::kBool, false};
  Operation pick_ = Define({"Pick", {{"a"}, {"b"}}, {second_}});
  const Tensor one_ = MakeTensor<int32_t>({}, {1});
  const Tensor two_ = MakeTensor<int32_t>({}, {2});
  const Tensor yes_ = MakeTensor<bool>({}, {true});
};

TEST_F(OperationTest, UsesTheDefaultUntilAnAttributeIsSet) {
  EXPECT_EQ(Values<int32_t>(pick_.Run({one_, two_}).value()[0]),
            std::vector{1});
  ASSERT_TRUE(pick_.SetAttr("second", true).ok());
  EXPECT_EQ(Values<int32_t>(pick_.Run({one_, two_}).value()[0]),
            std::vector{2});
}

TEST_F(OperationTest, RefusesUnknownAndMistypedAttributes) {
  EXPECT_EQ(pick_.SetAttr("third", true).message(),
            "No attribute is named third [Op:Pick]");
  EXPECT_EQ(pick_.SetAttr("second", Dims{1}).message(),
            "Attribute second has another type [Op:Pick]");
}

TEST_F(OperationTest, NeedsAttributesThatHaveNoDefault) {
  const Operation op =
      Define({"Strict", {{"a"}}, {{"second", AttrType::kBool}}});
  EXPECT_EQ(op.Run({one_}).status().message(),
            "Attribute second is not set [Op:Strict]");
}

TEST_F(OperationTest, CountsInputs) {
  EXPECT_EQ(pick_.Run({one_}).status().message(),
            "Expected 2 inputs, but got 1 [Op:Pick]");
}

TEST_F(OperationTest, InputsShareADtype) {
  EXPECT_EQ(pick_.Run({one_, yes_}).status().message(),
            "Input b was expected to be int32, but is bool [Op:Pick]");
}

TEST_F(OperationTest, InputOfFixedDtypeDoesNotPickTheKernel) {
  const Operation op =
      Define({"Fixed", {{"a", DataType::kBool}, {"b"}}, {second_}});
  EXPECT_TRUE(op.Run({yes_, one_}).ok());
  EXPECT_EQ(op.Run({one_, one_}).status().code(), Code::kInvalidArgument);
}

TEST_F(OperationTest, MissingOutputIsAnInternalError) {
  const Operation op = Define({"Pair", {{"a"}}, {second_}, {{"x"}, {"y"}}});
  EXPECT_EQ(op.Run({one_}).status().code(), Code::kInternal);
}

}  // namespace
}  // namespace tensorlet
