#include <tegel/tegel.hpp>

using namespace tegel;

#include "clusters.inc"

void start(Queue& q, Index rows, Matrix<const float> in, Span<float> sums) {
#include "clusters_statements.inc"
}
