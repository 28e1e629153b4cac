#include "vector/dot.h"

#undef NDEBUG
#include <assert.h>

int main(void) {
  const int a[] = {1, 2, 3}, b[] = {4, 5, 6};
  assert(dot(a, b, 3) == 32);
}
