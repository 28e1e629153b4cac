// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/plugins/loader.h"

#include <fstream>

#include "gtest/gtest.h"
#include "tensorlet/core/eager/test_runner.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

// Outputs what it sees of each attribute.
TL_Result Report(TL_KernelCall* call) {
  const auto attr = [&](const char* name) { return call->attr(call, name); };
  if (attr("code").integer)
    return {static_cast<int>(attr("code").integer), attr("text").string};
  const TL_AttrValue dims = attr("dims");
  auto* out = static_cast<double*>(
      call->allocate_output(call, TL_DOUBLE, dims.list, dims.size));
  if (out == nullptr) return {TL_OK, nullptr};
  *out++ = attr("real").real;
  *out++ = attr("text").size;
  for (const char* name : {"flag", "type", "absent"})
    *out++ = attr(name).integer;
  return {TL_OK, nullptr};
}

class LoaderTest : public testing::Test {
 protected:
  Status Add() {
    return AddPlugin({TL_PLUGIN_ABI_VERSION, ops_, kernels_, devices_, tables_},
                     runtime_);
  }
  StatusOr<Tensor> Run(const Attrs& attrs) {
    TL_RETURN_IF_ERROR(Add());
    return RunOp(runtime_.registry, "Report", {}, attrs);
  }

  const int64_t five_ = 5;
  const TL_AttrValue zero_ = {}, value_ = {TL_INT64, 0.5, "text", &five_, 1};
  TL_PluginAttr attrs_[7] = {
      {"code", TL_ATTR_INT, 0, &zero_},     {"dims", TL_ATTR_INT, 1, &value_},
      {"flag", TL_ATTR_BOOL, 0, &value_},   {"real", TL_ATTR_FLOAT, 0, &value_},
      {"text", TL_ATTR_STRING, 0, &value_}, {"type", TL_ATTR_TYPE, 0, &value_}};
  TL_PluginArg outputs_[2] = {{"seen", TL_DOUBLE, nullptr}};
  TL_PluginOp ops_[2] = {{"Report", nullptr, outputs_, attrs_, 0}};
  TL_PluginKernel kernels_[2] = {{"Report", "CPU", TL_DOUBLE, Report}};
  TL_PluginDevice devices_[2] = {};
  TL_Filesystem tables_[2] = {};
  Runtime runtime_;
};

TEST_F(LoaderTest, KernelSeesTheDefaultOfEveryType) {
  EXPECT_EQ(Values<double>(Run({}).value()),
            (std::vector<double>{0.5, 1, 1, TL_INT64, 0}));
}

TEST_F(LoaderTest, KernelsErrorIsPassedOn) {
  const Attrs attrs = {{"code", int64_t{TL_ABORTED}},
                       {"text", std::string("Oh")}};
  EXPECT_EQ(Run(attrs).status().ToString(), "ABORTED: Oh [Op:Report]");
}

TEST_F(LoaderTest, CodeThatDoesNotExistIsUnknown) {
  EXPECT_EQ(Run({{"code", int64_t{99}}}).status().code(), Code::kUnknown);
}

TEST_F(LoaderTest, FailedAllocationFailsTheOp) {
  EXPECT_EQ(Run({{"dims", Dims{-1}}}).status().message(),
            "Shape [-1] has a negative size [Op:Report]");
}

TEST_F(LoaderTest, RefusesAnOpWithoutOutputs) {
  ops_[0].outputs = nullptr;
  EXPECT_EQ(Add().message(), "Op Report has no output");
}

TEST_F(LoaderTest, RefusesATypeAttributeThatIsNoType) {
  outputs_[0] = {"seen", 0, "real"};
  EXPECT_EQ(Add().message(), "Op Report has no type attribute real");
}

TEST_F(LoaderTest, RefusesAListOfFloats) {
  attrs_[3].is_list = 1;
  EXPECT_EQ(Add().message(),
            "Report: Attribute real has a malformed type or default");
}

TEST_F(LoaderTest, RefusesAKernelWithoutAFunction) {
  kernels_[0].compute = nullptr;
  EXPECT_EQ(Add().code(), Code::kInvalidArgument);
}

TEST_F(LoaderTest, RefusesTwoAttributesOfOneName) {
  attrs_[3].name = "code";
  EXPECT_EQ(Add().message(),
            "Op Report has two inputs or attributes named code");
}

TEST_F(LoaderTest, RefusesAKernelThatNoDeviceCouldRun) {
  kernels_[0].device_type = "cpu";
  EXPECT_EQ(Add().message(), "'cpu' is not a device type in capitals");
}

TEST_F(LoaderTest, RefusesADeviceWithoutFunctions) {
  devices_[0].type = "NPU";
  EXPECT_EQ(Add().message(), "Device NPU lacks a function");
}

TEST_F(LoaderTest, RefusesAFilesystemWithoutFunctions) {
  tables_[0].scheme = "tape";
  EXPECT_EQ(Add().message(), "Filesystem tape lacks a function");
}

TEST(OpenPluginTest, RefusesAnotherAbiVersion) {
  EXPECT_EQ(OpenPlugin("tensorlet/core/plugins/libstale.so").status().code(),
            Code::kFailedPrecondition);
}

TEST(OpenPluginTest, RefusesWhatIsMissingOrNoLibrary) {
  const std::string path = testing::TempDir() + "text.so";
  EXPECT_EQ(OpenPlugin(path).status().code(), Code::kNotFound);
  std::ofstream(path) << "Not a library";
  EXPECT_EQ(OpenPlugin(path).status().code(), Code::kInvalidArgument);
}

}  // namespace
}  // namespace tensorlet
