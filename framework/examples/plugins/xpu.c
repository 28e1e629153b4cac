// SPDX-License-Identifier: Apache-2.0

// An example of a device plugin. XPU:0 and XPU:1 are simulated on the host.
// Each has 16 MiB of memory, and float32 kernels for AddV2 and Mul.

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tensorlet/c/plugin.h"

enum { kCount = 2, kCapacity = 16 << 20, kMaxRank = 32 };

// What tensorlet holds in place of the elements' address.
typedef struct Block {
  size_t size;
  float elements[];
} Block;

static atomic_size_t used[kCount];

static void* Allocate(int index, size_t size) {
  if (size > kCapacity) return NULL;
  const size_t total = atomic_fetch_add(&used[index], size) + size;
  Block* block = total > kCapacity ? NULL : malloc(sizeof(Block) + size);
  if (block) {
    block->size = size;
  } else {
    used[index] -= size;
  }
  return block;
}

static void Deallocate(int index, void* memory) {
  used[index] -= ((Block*)memory)->size;
  free(memory);
}

static TL_Result CopyFromHost(int index, void* memory, const void* host,
                              size_t size) {
  (void)index;
  if (size > 0) memcpy(((Block*)memory)->elements, host, size);
  return (TL_Result){TL_OK, NULL};
}

static TL_Result CopyToHost(int index, void* host, const void* memory,
                            size_t size) {
  (void)index;
  if (size > 0) memcpy(host, ((const Block*)memory)->elements, size);
  return (TL_Result){TL_OK, NULL};
}

// The size of the nth axis from the end. Missing axes have size 1.
static int64_t Dim(const TL_TensorView* x, int n) {
  return n <= x->num_dims ? x->dims[x->num_dims - n] : 1;
}

// The element of `x` that broadcasts to position `at` of a tensor of `dims`.
static float Element(const TL_TensorView* x, const int64_t* dims, int rank,
                     int64_t at) {
  int64_t offset = 0, stride = 1;
  for (int n = 1; n <= rank; ++n) {
    offset += at % Dim(x, n) * stride;
    stride *= Dim(x, n);
    at /= dims[rank - n];
  }
  return ((const Block*)x->data)->elements[offset];
}

static TL_Result Broadcast(TL_KernelCall* call, float (*apply)(float, float)) {
  const TL_TensorView *x = &call->inputs[0], *y = &call->inputs[1];
  const int rank = x->num_dims > y->num_dims ? x->num_dims : y->num_dims;
  if (rank > kMaxRank) return (TL_Result){TL_UNIMPLEMENTED, "Too many axes"};
  int64_t dims[kMaxRank];
  for (int n = 1; n <= rank; ++n) {
    const int64_t a = Dim(x, n), b = Dim(y, n);
    if (a != b && a != 1 && b != 1)
      return (TL_Result){TL_INVALID_ARGUMENT, "Incompatible shapes"};
    dims[rank - n] = a == 1 ? b : a;
  }
  Block* out = call->allocate_output(call, TL_FLOAT, dims, rank);
  if (out == NULL) return (TL_Result){TL_RESOURCE_EXHAUSTED, NULL};
  for (size_t at = 0; at < out->size / sizeof(float); ++at) {
    out->elements[at] =
        apply(Element(x, dims, rank, at), Element(y, dims, rank, at));
  }
  return (TL_Result){TL_OK, NULL};
}

static float Sum(float x, float y) { return x + y; }
static float Product(float x, float y) { return x * y; }
static TL_Result Add(TL_KernelCall* call) { return Broadcast(call, Sum); }
static TL_Result Mul(TL_KernelCall* call) { return Broadcast(call, Product); }

static const TL_PluginDevice kDevices[] = {
    {"XPU", kCount, Allocate, Deallocate, CopyFromHost, CopyToHost},
    {0},
};
static const TL_PluginKernel kKernels[] = {
    {"AddV2", "XPU", TL_FLOAT, Add},
    {"Mul", "XPU", TL_FLOAT, Mul},
    {0},
};

const TL_Plugin* TL_GetPlugin(void) {
  static const TL_Plugin plugin = {.abi_version = TL_PLUGIN_ABI_VERSION,
                                   .kernels = kKernels,
                                   .devices = kDevices};
  return &plugin;
}
