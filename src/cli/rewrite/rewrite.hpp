#pragma once

#include "outline.hpp"

namespace tegel::cli::rewrite {

/// Tells the checker what no compiler does: which variables start without a value, where arrays end, and the round that
/// each loop is in. In plain CUDA that is for the device's functions alone.
void add_checks(Code& code, const Outline& outline, bool is_cuda);

/// Makes plain CUDA into C++ over the headers in src/cuda/include. Throws Failure for what they do not cover.
void translate_cuda(Code& code, const Outline& outline, bool is_checked);

/// Whether the device's code has volatile accesses. Such code may count on a warp's lanes running in lockstep.
bool needs_lockstep(const Code& code, const Outline& outline);

/// Throws Failure at a name of a part of CUDA that is not covered, if the code has one. A program may have such names
/// of its own, and so this only explains a build that has failed.
void refuse_uncovered_names(const Code& code);

/// The same for its #include lines.
void refuse_uncovered_headers(const Code& code);

/// Throws Failure, which says that `what` at a `place` needs a GPU.
[[noreturn]] void refuse(const std::string& place, const std::string& what);

}  // namespace tegel::cli::rewrite
