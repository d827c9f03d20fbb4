#include "kernels.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>

#include "cli/process.hpp"

namespace tegel::cli {
namespace {

using Text = std::string_view;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The number that stands just before `label`; 0 if there is none.
long number_before(Text text, Text label) {
  const std::size_t end = text.find(label);
  if (end == text.npos) return 0;
  std::size_t start = end;
  while (start > 0 && is_digit(text[start - 1])) --start;
  return start == end ? 0 : std::stol(std::string(text.substr(start, end - start)));
}

/// The part of `text` from after `open` to the next `close`, or to the end. Empty if `open` is missing.
Text between(Text text, Text open, Text close) {
  const std::size_t start = text.find(open);
  if (start == text.npos) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

/// The text up to the first of `stops` that lies outside all brackets.
Text until(Text text, Text stops) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && stops.find(text[i]) != stops.npos) return text.substr(0, i);
    depth += Text("<({[").find(text[i]) != text.npos;
    depth -= Text(">)}]").find(text[i]) != text.npos;
  }
  return text;
}

/// A demangled name without the library's namespaces and without suffixes on numbers.
std::string shorten(Text text) {
  std::string result;
  while (!text.empty()) {
    std::size_t skip = 0;
    if (result.empty() || !is_word(result.back())) {
      for (const Text noise : {"(anonymous namespace)::", "tegel::", "detail::", "arch::"}) {
        if (text.starts_with(noise)) skip = noise.size();
      }
      if (text.starts_with("_INTERNAL_")) {  // nvcc's namespace for static functions
        skip = std::min(text.find("::"), text.size() - 2) + 2;
      } else if (text.starts_with("-9223372036854775807l")) {
        result += "dyn";
        skip = 21;
      } else if (is_digit(text[0])) {
        result += text.substr(0, text.find_first_not_of("0123456789"));
        skip = std::min(text.find_first_not_of("0123456789ul"), text.size());
      }
    }
    if (text.starts_with(" >")) skip = 1;
    if (skip == 0) result += text[skip++];
    text.remove_prefix(skip);
  }
  return result;
}

/// A function's name and template arguments, from its declaration.
Text function_name(Text declaration) {
  if (declaration.starts_with("void ")) declaration.remove_prefix(5);
  return until(declaration, "(");
}

/// What the user launched. `full` adds the parameters and the launch bounds.
std::string source_name(Text declaration, bool full) {
  const std::string whole = shorten(declaration);
  if (!declaration.starts_with("void tegel::detail::arch::entry<")) {
    return full ? whole : std::string(function_name(whole));
  }

  // The form is entry<Call<KERNEL, PARAMETERS...>, BOUNDS..., DEPENDENT>. KERNEL is a function object's type, or
  // Function<&f>.
  const Text entry = until(Text(whole).substr(whole.find('<') + 1), ">");
  const Text call = until(entry.substr(entry.find('<') + 1), ">");
  const Text kernel = until(call, ",");
  std::string name(kernel);
  if (kernel.starts_with("Function<")) {
    name = function_name(until(kernel.substr(kernel.find_first_not_of("&(", 9)), ")>"));
  }
  if (!full) return name;
  name += '(' + std::string(call.substr(kernel.size() + 2)) + ')';
  const Text bounds = entry.substr(0, entry.rfind(',')).substr(until(entry, ",").size() + 2);
  return bounds == "0, 0" ? name : name + " with launch bounds " + std::string(bounds);
}

void name(std::vector<Kernel>& kernels) {
  Words symbols;
  for (const Kernel& kernel : kernels) symbols.push_back(kernel.symbol);
  const Words lines = demangled(symbols);

  std::map<std::string, int> uses;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].name = source_name(lines[i], false);
    ++uses[kernels[i].name];
  }
  // Overloads, and one function object launched with several kinds of argument, need their whole type.
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (uses[kernels[i].name] > 1) kernels[i].name = source_name(lines[i], true);
  }
}

}  // namespace

Words demangled(const Words& names) {
  if (names.empty() || !find_program("c++filt")) return names;
  // The demangler in the C++ library gives up on long names.
  Words command{"c++filt", "--no-recurse-limit", "--types"};
  append(command, names);
  const Finished finished = capture(command);
  const std::vector<Text> lines = split_lines(finished.output);
  return finished.status == 0 && lines.size() == names.size() ? Words(lines.begin(), lines.end()) : names;
}

std::vector<Kernel> list_kernels(Text report, Text ptx) {
  std::vector<Kernel> kernels;
  constexpr Text heading = "Compiling entry function '";
  for (std::size_t at = report.find(heading); at != report.npos; at = report.find(heading, at + 1)) {
    const Text part = between(report.substr(at), heading, heading);
    Kernel& kernel = kernels.emplace_back();
    kernel.symbol = part.substr(0, part.find('\''));
    kernel.registers = number_before(part, " registers");
    kernel.stack_bytes = number_before(part, " bytes stack frame");
    kernel.spill_store_bytes = number_before(part, " bytes spill stores");
    kernel.spill_load_bytes = number_before(part, " bytes spill loads");

    // ptxas does not see Shared parameters, which a launch supplies. The library's entry notes them in a comment.
    const Text note = between(between(ptx, ".entry " + kernel.symbol + '(', ".entry "), "// tegel:", "\n");
    kernel.shared_bytes = number_before(part, " bytes smem") + number_before(note, " static bytes");
    kernel.more_shared_at_launch = number_before(note, " dynamic") > 0;
  }
  name(kernels);
  std::ranges::sort(kernels, {}, &Kernel::name);
  return kernels;
}

std::string resource_table(const std::vector<Kernel>& kernels, const std::string& arch) {
  if (kernels.empty()) return "The file has no kernels. A kernel appears where it is launched.\n";
  std::string table = "registers     shared  stack  spill stores  spill loads  kernel (" + arch + "; sizes in bytes)\n";
  for (const Kernel& kernel : kernels) {
    const std::string shared = std::to_string(kernel.shared_bytes) + (kernel.more_shared_at_launch ? "+dyn" : "");
    char numbers[160];
    std::snprintf(numbers, sizeof numbers, "%9ld %10s %6ld %13ld %12ld  ", kernel.registers, shared.c_str(),
                  kernel.stack_bytes, kernel.spill_store_bytes, kernel.spill_load_bytes);
    table += numbers + kernel.name + '\n';
  }
  return table;
}

std::string annotate_ptx(Text ptx, const std::vector<Kernel>& kernels) {
  std::string result;
  for (const Text line : split_lines(ptx)) {
    const auto kernel = std::ranges::find(kernels, between(line, ".entry ", "("), &Kernel::symbol);
    if (kernel != kernels.end()) result += "// kernel " + kernel->name + '\n';
    result += std::string(line) + '\n';
  }
  return result;
}

}  // namespace tegel::cli
