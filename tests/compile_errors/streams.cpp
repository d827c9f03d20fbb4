// also under nvcc
#include "tegel/tegel.hpp"

using namespace tegel;

struct Larger {
  TEGEL_FN float operator()(float a, float b) const { return a > b ? a : b; }
};

void use(Queue& q, [[maybe_unused]] Span<float> x, [[maybe_unused]] Span<int> indices,
         [[maybe_unused]] Span<const float> fixed, [[maybe_unused]] Span<Vec<float, 4>> image) {
  q.wait();
#ifdef CASE_float_index  // error: an index must be an integer, not a float
  scatter(q, x, x, x, unique_indices);
#endif
#ifdef CASE_float_coordinate  // error: an index must be an integer, not a float
  gather(q, x, image, x);
#endif
#ifdef CASE_no_collision_rule  // error: scatter needs a rule for collisions
  scatter(q, x, indices, x);
#endif
#ifdef CASE_repeated_lane  // error: must not repeat a lane
  scatter(q, x, indices, lanes<"xx">(image), unique_indices);
#endif
#ifdef CASE_const_output  // error: cannot write to a tensor of const elements
  map(q, fixed, Larger{}, x, x);
#endif
#ifdef CASE_too_few_inputs  // error: take one element of each input
  map(q, x, Larger{}, x);
#endif
#ifdef CASE_no_identity  // error: write with_identity(op, value)
  reduce(q, x, x, Larger{});
#endif
}
