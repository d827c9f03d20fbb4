#include "kernel.hpp"

void tegel::test::run_by_nvcc(Queue& q, Span<float> values) {
  q.launch<increment>(Grid::over(values.size()), values);
  ops::leaky_relu(q, values, values, 0.5);
}
