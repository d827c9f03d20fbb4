// The C library's functions that OpenCL has under the same name, for the prelude and the kernel compiler.
TEGEL_UNARY(acos) TEGEL_UNARY(acosh) TEGEL_UNARY(asin) TEGEL_UNARY(asinh) TEGEL_UNARY(atan) TEGEL_UNARY(atanh)
TEGEL_UNARY(cbrt) TEGEL_UNARY(ceil) TEGEL_UNARY(cos) TEGEL_UNARY(cosh) TEGEL_UNARY(erf) TEGEL_UNARY(erfc)
TEGEL_UNARY(exp) TEGEL_UNARY(exp10) TEGEL_UNARY(exp2) TEGEL_UNARY(expm1) TEGEL_UNARY(fabs) TEGEL_UNARY(floor)
TEGEL_UNARY(lgamma) TEGEL_UNARY(log) TEGEL_UNARY(log10) TEGEL_UNARY(log1p) TEGEL_UNARY(log2) TEGEL_UNARY(rint)
TEGEL_UNARY(round) TEGEL_UNARY(sin) TEGEL_UNARY(sinh) TEGEL_UNARY(sqrt) TEGEL_UNARY(tan) TEGEL_UNARY(tanh)
TEGEL_UNARY(logb) TEGEL_UNARY(tgamma) TEGEL_UNARY(trunc)
TEGEL_BINARY(atan2) TEGEL_BINARY(copysign) TEGEL_BINARY(fdim) TEGEL_BINARY(fmax) TEGEL_BINARY(fmin)
TEGEL_BINARY(fmod) TEGEL_BINARY(hypot) TEGEL_BINARY(nextafter) TEGEL_BINARY(pow) TEGEL_BINARY(remainder)
