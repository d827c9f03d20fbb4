// CMakeLists.txt compiles this to assembly, in both forms.
#include "tegel/numeric/numeric.hpp"

using Floats = tegel::Vec<float, 8>;

#ifdef BY_NAME
void multiply_add(Floats& out, const Floats& a, const Floats& b, const Floats& c) { out = fma(a, b, c); }
#else
void multiply_add(Floats& out, const Floats& a, const Floats& b, const Floats& c) { out = a * b + c; }
#endif
