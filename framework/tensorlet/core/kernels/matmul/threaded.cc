// SPDX-License-Identifier: Apache-2.0

// Threads share out the rows. Each copies a block of the right matrix into
// narrow panels that fit its cache, and sums one tile of the output at a time
// in vector registers. The result does not depend on the number of threads.

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "tensorlet/core/kernels/matmul/multiply.h"

namespace tensorlet {
namespace {

// A tile is 6 rows of 2 vectors, which takes 12 of AVX2's 16 registers.
constexpr int64_t kTileRows = 6;
constexpr int kVectorBytes = 32;
template <typename T>
constexpr int64_t kPanelWidth = 2 * kVectorBytes / sizeof(T);
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockPanels = 16;
// The multiplications that repay the start of a thread.
constexpr double kWorkPerThread = 1 << 22;

template <typename T>
struct Job {
  const T* a;
  Layout left;
  const T* b;
  Layout right;
  T* out;
  T* panels;
};

// Adds a tile to `out`. `left` covers its rows of `a`, to the panel's depth.
template <typename T>
[[gnu::always_inline]] inline void AddTile(const T* a, Layout left,
                                           const T* panel, T* out,
                                           int64_t out_stride, int64_t width) {
  typedef T Vector [[gnu::vector_size(kVectorBytes), gnu::aligned(sizeof(T))]];
  const T* rows[kTileRows];  // A short tile repeats its last row.
  for (int64_t i = 0; i < kTileRows; ++i)
    rows[i] = a + std::min(i, left.rows - 1) * left.row_stride;

  Vector sums[kTileRows][2] = {};
  const Vector* b = reinterpret_cast<const Vector*>(panel);
  for (int64_t k = 0; k < left.columns; ++k, b += 2) {
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
      const T scale = rows[i][k * left.column_stride];
      sums[i][0] += scale * b[0];
      sums[i][1] += scale * b[1];
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kTileRows; ++i, out += out_stride) {
    if (i == left.rows) break;
    if (width == kPanelWidth<T>) {
      reinterpret_cast<Vector*>(out)[0] += sums[i][0];
      reinterpret_cast<Vector*>(out)[1] += sums[i][1];
    } else {
      T part[kPanelWidth<T>];
      reinterpret_cast<Vector*>(part)[0] = sums[i][0];
      reinterpret_cast<Vector*>(part)[1] = sums[i][1];
      for (int64_t j = 0; j < width; ++j) out[j] += part[j];
    }
  }
}

// Copies a block of `b` into panels, and pads the last with zeros.
template <typename T>
void Pack(const T* b, Layout block, T* panels) {
  constexpr int64_t kWidth = kPanelWidth<T>;
  for (int64_t j = 0; j < block.columns; j += kWidth) {
    const int64_t width = std::min(kWidth, block.columns - j);
    for (int64_t k = 0; k < block.rows; ++k, panels += kWidth) {
      const T* from = b + k * block.row_stride + j * block.column_stride;
      if (width == kWidth && block.column_stride == 1) {
        std::memcpy(panels, from, sizeof(T) * kWidth);
      } else {
        for (int64_t n = 0; n < kWidth; ++n)
          panels[n] = n < width ? from[n * block.column_stride] : 0;
      }
    }
  }
}

template <typename T>
[[gnu::always_inline]] inline void Work(const Job<T>& job) {
  constexpr int64_t kWidth = kPanelWidth<T>;
  const Layout left = job.left, right = job.right;
  std::fill_n(job.out, left.rows * right.columns, 0);
  for (int64_t k = 0; k < left.columns; k += kBlockDepth) {
    for (int64_t j = 0; j < right.columns; j += kBlockPanels * kWidth) {
      Layout block = right, tile = left;
      block.rows = tile.columns = std::min(kBlockDepth, left.columns - k);
      block.columns = std::min(kBlockPanels * kWidth, right.columns - j);
      Pack(job.b + k * right.row_stride + j * right.column_stride, block,
           job.panels);
      for (int64_t i = 0; i < left.rows; i += kTileRows) {
        tile.rows = std::min(kTileRows, left.rows - i);
        for (int64_t n = 0; n < block.columns; n += kWidth) {
          AddTile(job.a + i * left.row_stride + k * left.column_stride, tile,
                  job.panels + n * block.rows,
                  job.out + i * right.columns + j + n, right.columns,
                  std::min(kWidth, block.columns - n));
        }
      }
    }
  }
}

#ifdef __x86_64__
template <typename T>
[[gnu::target("avx2,fma")]] void WorkWithAvx2(const Job<T>& job) {
  Work(job);
}
#endif

// Asks the processor, so that one build serves them all.
template <typename T>
void Dispatch(Job<T> job) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return WorkWithAvx2(job);
#endif
  Work(job);
}

int64_t CountThreads(Layout left, Layout right) {
  const double useful = std::min<double>(
      left.rows / kTileRows,
      1.0 * left.rows * left.columns * right.columns / kWorkPerThread);
  cpu_set_t cores;
  if (useful < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min<double>(useful, CPU_COUNT(&cores));
}

}  // namespace

template <typename T>
void Multiply(const T* a, Layout left, const T* b, Layout right, T* out) {
  const int64_t count = CountThreads(left, right);
  const int64_t scratch =
      std::min(kBlockDepth, left.columns) *
      std::min(kBlockPanels, right.columns / kPanelWidth<T> + 1) *
      kPanelWidth<T>;
  const std::unique_ptr<T[]> panels(new T[count * scratch]);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int64_t n = 0; n < count; ++n) {
    const int64_t first = left.rows * n / count;
    Job<T> job{a + first * left.row_stride,
               left,
               b,
               right,
               out + first * right.columns,
               panels.get() + n * scratch};
    job.left.rows = left.rows * (n + 1) / count - first;
    try {
      if (n + 1 < count) {
        threads.emplace_back(Dispatch<T>, job);
        continue;
      }
    } catch (const std::exception&) {
      // No thread is to be had, so this one does the work.
    }
    Dispatch(job);
  }
  for (std::thread& thread : threads) thread.join();
}

TL_INSTANTIATE_MULTIPLY(float);
TL_INSTANTIATE_MULTIPLY(double);
TL_INSTANTIATE_MULTIPLY(int32_t);
TL_INSTANTIATE_MULTIPLY(int64_t);

}  // namespace tensorlet
