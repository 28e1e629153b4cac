// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/random/random.h"

#include <limits>
#include <map>
#include <mutex>
#include <random>
#include <utility>

namespace tensorlet {
namespace {

// SplitMix64: a stream's nth number is Mix(start + n * kStep).
constexpr uint64_t kStep = 0x9e3779b97f4a7c15;

uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

std::mutex mutex;
// Never destroyed, because another thread may run an op during exit.
auto& drawn = *new std::map<std::pair<int64_t, int64_t>, uint64_t>;

// Takes `count` numbers of a stream, and returns the state before the first.
uint64_t Reserve(int64_t seed, int64_t seed2, uint64_t count) {
  if (seed == 0 && seed2 == 0) {
    std::random_device entropy;
    return uint64_t{entropy()} << 32 | entropy();
  }
  const std::lock_guard lock(mutex);
  uint64_t& position = drawn[{seed, seed2}];
  return Mix(Mix(seed + kStep) + seed2) +
         std::exchange(position, position + count) * kStep;
}

struct RandomUniform {
  template <typename T>
  static Status Compute(KernelContext& context) {
    constexpr int kBits = std::numeric_limits<T>::digits;
    TL_DECLARE_OR_RETURN(shape, Shape::Create(context.attr<Dims>("shape")));
    TL_DECLARE_OR_RETURN(out, context.AllocateOutput<T>(shape));
    uint64_t state =
        Reserve(context.attr<int64_t>("seed"), context.attr<int64_t>("seed2"),
                shape.num_elements());
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      out[i] = static_cast<T>(Mix(state += kStep) >> (64 - kBits)) /
               (uint64_t{1} << kBits);
    }
    return Status();
  }
};

}  // namespace

Status RegisterRandomOps(Registry& registry) {
  return registry.AddOp({"RandomUniform",
                         {},
                         {{"shape", AttrType::kIntList},
                          {"dtype", AttrType::kType, DataType::kFloat32},
                          {"seed", AttrType::kInt, int64_t{0}},
                          {"seed2", AttrType::kInt, int64_t{0}}},
                         {{"output", std::nullopt, "dtype"}},
                         /*is_stateful=*/true},
                        Floats::Kernels<RandomUniform>());
}

void RestartRandomStreams() {
  const std::lock_guard lock(mutex);
  drawn.clear();
}

}  // namespace tensorlet
