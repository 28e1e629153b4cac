#include "nn/neuron.h"

#undef NDEBUG
#include <assert.h>

int main(void) {
  const int weights[] = {1, -1}, more[] = {5, 2}, less[] = {2, 5};
  assert(neuron(weights, more, 2) == 3);
  assert(neuron(weights, less, 2) == 0);
}
