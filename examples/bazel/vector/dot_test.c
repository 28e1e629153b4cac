#include "vector/dot.h"

int main(void) {
  const int a[] = {1, 2, 3}, b[] = {4, 5, 6};
  return dot(a, b, 3) == 32 ? 0 : 1;
}
