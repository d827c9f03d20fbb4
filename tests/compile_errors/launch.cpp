#include "tegel/tegel.hpp"

using namespace tegel;

TEGEL_FN void kernel(Thread /*t*/, Span<float> /*out*/, int /*count*/) {}
TEGEL_FN void without_scope(Span<float> /*out*/) {}
TEGEL_FN void takes_a_vector(Thread /*t*/, const std::vector<float>& /*values*/) {}
TEGEL_FN void takes_a_reference(Thread /*t*/, int& /*result*/) {}

struct Generic {
  template <class V>
  TEGEL_FN void operator()(Block<32> /*blk*/, V /*out*/) const {}
};

void run([[maybe_unused]] Queue& q, [[maybe_unused]] const Grid& grid, [[maybe_unused]] Span<float> out) {
#ifdef CASE_missing_argument  // error: launch needs one argument for each of the kernel's parameters
  q.launch<kernel>(grid, out);
#endif
#ifdef CASE_another_element_type  // error: a tensor's element type must be that of the kernel's parameter
  q.launch<kernel>(grid, Span<int>(), 1);
#endif
#ifdef CASE_const_output  // error: a kernel's writable parameter cannot take a tensor of const elements
  q.launch<kernel>(grid, Span<const float>(), 1);
#endif
#ifdef CASE_another_rank  // error: a tensor's rank must be that of the kernel's parameter
  q.launch<kernel>(grid, Matrix<float>(), 1);
#endif
#ifdef CASE_host_vector  // error: a kernel's tensor parameter needs a buffer or a view
  q.launch<kernel>(grid, std::vector<float>(), 1);
#endif
#ifdef CASE_float_for_an_integer  // error: a kernel's integer parameter needs an integer
  q.launch<kernel>(grid, out, 1.5);
#endif
#ifdef CASE_no_scope  // error: a kernel's first parameter must be Thread or Block<N>
  q.launch<without_scope>(grid, out);
#endif
#ifdef CASE_container_parameter  // error: a kernel's parameters must be trivially copyable
  q.launch<takes_a_vector>(grid, std::vector<float>());
#endif
#ifdef CASE_reference_parameter  // error: a kernel takes its parameters by value or by const reference
  q.launch<takes_a_reference>(grid, 1);
#endif
#ifdef CASE_function_as_an_argument  // error: name a function in angle brackets
  launch(q, grid, kernel, out, 1);
#endif
#ifdef CASE_generic_without_its_scope  // error: name a Block as its scope_type
  launch(q, grid, Generic{}, out);
#endif
#ifdef CASE_view_of_a_temporary_buffer  // error: a view of a temporary buffer would dangle
  const Matrix<float> c = q.allocate<float>(2, 2);
#endif
#ifdef CASE_matmul_of_mixed_types  // error: matmul needs two operands of one type
  ops::matmul(q, Matrix<float>(), Matrix<bf16>(), Matrix<float>());
#endif
}
