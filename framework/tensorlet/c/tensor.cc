// SPDX-License-Identifier: Apache-2.0

#include <algorithm>
#include <utility>

#include "tensorlet/c/internal.h"

TL_Status* TL_NewTensor(TL_DataType dtype, const int64_t* dims, int num_dims,
                        const void* data, size_t num_bytes,
                        TL_Tensor** tensor) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(num_dims >= 0);
    TL_REQUIRE(dims != nullptr || num_dims == 0);
    TL_REQUIRE(data != nullptr || num_bytes == 0);
    TL_REQUIRE(tensor != nullptr);
    TL_DECLARE_OR_RETURN(type, tl::DataTypeFromNumber(dtype));
    TL_DECLARE_OR_RETURN(shape,
                         tl::Shape::Create(tl::Dims(dims, dims + num_dims)));
    const size_t width = tl::DataTypeSize(type);
    if (num_bytes % width != 0 ||
        num_bytes / width != static_cast<size_t>(shape.num_elements())) {
      return tl::InvalidArgument(std::to_string(num_bytes) +
                                 " bytes are not a " + tl::DataTypeName(type) +
                                 " tensor of shape " + shape.ToString());
    }
    const auto* bytes = static_cast<const unsigned char*>(data);
    if (dtype == TL_BOOL && std::any_of(bytes, bytes + num_bytes,
                                        [](int byte) { return byte > 1; })) {
      return tl::InvalidArgument("A bool must be 0 or 1");
    }
    TL_DECLARE_OR_RETURN(copy, tl::Tensor::Allocate(type, std::move(shape)));
    std::copy_n(bytes, num_bytes, copy.mutable_data<unsigned char>());
    *tensor = new TL_Tensor{tl::Future::Of(std::move(copy))};
    return tl::Status();
  });
}

void TL_DeleteTensor(TL_Tensor* tensor) { delete tensor; }

TL_Status* TL_TensorType(const TL_Tensor* tensor, TL_DataType* dtype) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor && dtype);
    *dtype = static_cast<TL_DataType>(tensor->future->type().dtype);
    return tl::Status();
  });
}

TL_Status* TL_TensorDevice(const TL_Tensor* tensor, const char** name) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor && name);
    *name = tensor->future->type().device->name().c_str();
    return tl::Status();
  });
}

TL_Status* TL_TensorDescribe(const TL_Tensor* tensor, TL_DataType* dtype,
                             const int64_t** dims, int* num_dims) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor && dtype && dims && num_dims);
    TL_DECLARE_OR_RETURN(value, tensor->future->Wait());
    *dtype = static_cast<TL_DataType>(value->dtype());
    *dims = value->shape().dims().data();
    *num_dims = value->shape().rank();
    return tl::Status();
  });
}

TL_Status* TL_TensorRead(const TL_Tensor* tensor, void* data,
                         size_t num_bytes) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor != nullptr);
    TL_REQUIRE(data != nullptr || num_bytes == 0);
    TL_DECLARE_OR_RETURN(value, tensor->future->Wait());
    if (num_bytes != value->num_bytes()) {
      return tl::InvalidArgument("The tensor has " +
                                 std::to_string(value->num_bytes()) +
                                 " bytes, not " + std::to_string(num_bytes));
    }
    return value->device().CopyToHost(data, value->data<void>(), num_bytes);
  });
}

TL_Status* TL_TensorData(const TL_Tensor* tensor, const void** data) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor && data);
    TL_DECLARE_OR_RETURN(value, tensor->future->Wait());
    if (!value->device().is_cpu()) {
      return tl::Status(tl::Code::kFailedPrecondition,
                        "The tensor lies on " + value->device().name());
    }
    *data = value->data<void>();
    return tl::Status();
  });
}

TL_Status* TL_TensorCopyToDevice(const TL_Tensor* tensor, const char* device,
                                 TL_Tensor** copy) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor && device && copy);
    TL_DECLARE_OR_RETURN(target, CurrentRuntime().devices.Find(device));
    TL_DECLARE_OR_RETURN(value, tensor->future->Wait());
    TL_DECLARE_OR_RETURN(moved, value->On(target ? *target : value->device()));
    *copy = new TL_Tensor{tl::Future::Of(std::move(moved))};
    return tl::Status();
  });
}
