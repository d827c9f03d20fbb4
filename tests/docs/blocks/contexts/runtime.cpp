#include <tegel/tegel.hpp>

using namespace tegel;

void buffers(Queue& q, Index rows, Index cols, const std::vector<float>& values) {
#include "buffers.inc"
}

void pinned(Queue& q, Matrix<float> a){
#include "pinned_memory.inc"
}

TEGEL_FN void scale(Thread t, Matrix<const float> a, Matrix<float> b, float factor);
TEGEL_FN void per_block(Block<128> blk, Matrix<float> a);
TEGEL_FN void per_element(Thread t, Matrix<float> a);
template <class T>
TEGEL_FN void generic(Thread t, Matrix<T> a);

void launching(Queue& q, Grid grid, Matrix<float> a, Matrix<float> b, Index n, Index rows, Index cols) {
  using T = float;
  const auto function_object = [](Thread, Matrix<float>) {};
#include "launching.inc"
}

TEGEL_FN void kernel(Thread t, Matrix<float> a);

void time_and_order(Queue& q, Queue& other, Grid grid, Matrix<float> a) {
#include "time_and_order.inc"
}

void dependent(Queue& q, Grid grid, Matrix<float> a) {
#include "dependent_launches.inc"
}

void graphs(Queue& q, Grid grid, Matrix<const float> a, Matrix<const float> b, Matrix<float> c) {
#include "graphs.inc"
}

void fast_paths(Index rows, Index cols) {
#include "fast_paths_for_known_sizes.inc"
}

namespace tuning {

template <Index Side>
TEGEL_FN void kernel(Thread t, Matrix<float> a);
Grid grid_for(Index side);

void start(Queue& q, const std::string& key, Matrix<float> a) {
#include "tuning.inc"
}

}  // namespace tuning
