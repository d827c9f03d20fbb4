#include "tegel/numeric/numeric.hpp"

using namespace tegel;

TEGEL_FN void use(Vec<float, 4>& v, Vec<float, 2>& pair) {
  lanes<"wx">(v) = lanes<"yy">(pair) + v.xy();
#ifdef CASE_mixed_names  // error: the three do not mix
  pair = lanes<"x1">(v);
#endif
#ifdef CASE_mixed_letters  // error: the three do not mix
  pair = lanes<"xg">(v);
#endif
#ifdef CASE_five_lanes  // error: a swizzle names 1, 2, 3, 4, 8 or 16 lanes
  lanes<"xyzwx">(v);
#endif
#ifdef CASE_missing_lane  // error: names a lane that the vector does not have
  lanes<"xz">(pair) = 0;
#endif
#ifdef CASE_missing_part  // error: names a lane that the vector does not have
  v.xy() = pair.zw();
#endif
#ifdef CASE_repeated_lane  // error: must not repeat a lane
  lanes<"xx">(v) = pair;
#endif
}
