#pragma once

static inline int dot(const int* a, const int* b, int size) {
  int sum = 0;
  for (int i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}
