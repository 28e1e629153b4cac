#include "nn/neuron.h"

int main(void) {
  const int weights[] = {1, -1}, more[] = {5, 2}, less[] = {2, 5};
  return neuron(weights, more, 2) == 3 && neuron(weights, less, 2) == 0 ? 0 : 1;
}
