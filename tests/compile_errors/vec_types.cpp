#include "tegel/numeric/numeric.hpp"

using namespace tegel;

TEGEL_FN void use(Vec<float, 4>& v, Vec<int, 4>& i) {
  v = select(i < 2, v * 0.5, convert<float>(i * 2));
#ifdef CASE_floating_operand  // error: a floating scalar does not combine with integer lanes
  i = i * 0.5;
#endif
#ifdef CASE_floating_fill  // error: a floating scalar does not combine with integer lanes
  i = 0.5F;
#endif
#ifdef CASE_lane_types  // error: lane types do not mix; use convert
  v = v + i;
#endif
#ifdef CASE_widths  // error: different widths
  v = v + v.xy();
#endif
#ifdef CASE_parts  // error: must add up to exactly its width
  v = Vec<float, 4>(v.xy(), 1);
#endif
#ifdef CASE_five_lanes  // error: a Vec has 1, 2, 3, 4, 8 or 16 lanes
  Vec<float, 5> five;
#endif
#ifdef CASE_bits_of_floats  // error: need integer lanes
  v = v & v;
#endif
#ifdef CASE_root_of_integers  // error: this function needs floating lanes
  v = sqrt(i);
#endif
#ifdef CASE_opencl_select  // error: OpenCL's select(a, b, c) is select(Mask(c), b, a)
  i = select(i, i, i);
#endif
#ifdef CASE_unsigned_bound  // error: do not mix signed with unsigned
  i = clamp(i, 0, 9U);
#endif
}
