#include <tegel/tegel.hpp>

using namespace tegel;

void wrap(float* pointer, std::uint64_t address, Index rows, Index cols, Index m, Index n,
          const std::vector<Index>& shape, const std::vector<Index>& strides, std::vector<float>& values) {
  float array[32][33];
#include "wrapping_memory.inc"
}

TEGEL_FN void edges(Matrix<float> t, Index i, Index j, float value) {
#include "edges.inc"
}
