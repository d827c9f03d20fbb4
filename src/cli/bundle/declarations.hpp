#pragma once

#include "tokens.hpp"

// Just enough of C++'s grammar to tell where a declaration ends, and what it names.
namespace tegel::cli::bundle {

/// The name given to operators that write to a `std::ostream`.
inline const std::string stream_output = "<<";

/// A run of whole lines that stays or goes together.
struct Part {
  std::size_t first;
  std::size_t end;
  /// What it declares, defines or specialises. A part with no names, such as an operator, is always needed.
  Words names{};
  bool is_function = false;
  /// Whether it only declares what is defined elsewhere; and whether it specialises or defines what another declared.
  bool is_promise = false;
  bool extends = false;
  /// Where it opens or closes a namespace: 1 or -1.
  int opens = 0;
  bool is_type = false;
  /// Of a specialisation: the name that starts its arguments, unless that is a template parameter.
  std::string subject{};
};

/// Cuts the lines into declarations at namespace scope, the namespaces' own lines, and the directives between them.
/// A macro whose first parameter is `name`, called with no semicolon, defines the function of that name. Each such
/// call is moved to a line of its own.
/// Whatever is in doubt gets no names. Throws Failure if the brackets do not pair.
std::vector<Part> split_declarations(Lines& lines);

}  // namespace tegel::cli::bundle
