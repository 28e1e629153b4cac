#pragma once

#include "vector/dot.h"

static inline int neuron(const int* weights, const int* inputs, int size) {
  const int sum = dot(weights, inputs, size);
  return sum > 0 ? sum : 0;
}
