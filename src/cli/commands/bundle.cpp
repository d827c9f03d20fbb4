#include <algorithm>

#include "cli/bundle/abbreviate.hpp"
#include "cli/bundle/inline.hpp"
#include "cli/bundle/judge.hpp"
#include "cli/bundle/prune.hpp"
#include "cli/installation.hpp"
#include "command.hpp"

namespace tegel::cli {
namespace {

struct Options {
  Source source;
  std::string output;
};

/// The lines as they were written, and with their numbers, so that a compiler's messages point into the user's files.
std::string numbered(const bundle::Lines& lines) {
  std::string text, file;
  long next = 0;
  for (const bundle::Line& line : lines) {
    const bool follows = line.file == file && line.number >= next && line.number < next + 4;
    if (!line.file.empty() && !follows) {
      text += "#line " + std::to_string(line.number) + ' ' + c_literal(fs::path(line.file).filename().string()) + '\n';
    } else if (!line.file.empty()) {
      text.append(line.number - next, '\n');
    }
    const std::string written = bundle::spelled(line.tokens) + '\n';
    text += written;
    // A #line in a branch that the compiler skips has no effect, so each branch starts afresh.
    file = line.directive().starts_with("el") || line.directive() == "endif" ? "" : line.file;
    next = line.number + std::ranges::count(written, '\n');
  }
  return text;
}

int write_bundle(Options options, Words arguments) {
  finish_source(options.source, arguments);
  if (!arguments.empty()) throw Failure("a bundle is made of one FILE, but '" + arguments[0] + "' was given as well");
  const OutputFiles outputs{{"-o", options.output}};
  demand_writable(outputs, options.source.path);
  const bundle::Inlined inlined = bundle::inline_headers(options.source, installation::include_dir());
  demand_no_input(outputs, inlined.files);

  std::string text = std::string("// Made by tegel bundle ") + installation::version +
                     ". The parts of Tegel that the program needs come first, and the program last.\n";
  // nvcc warns of unused constants in a main file, though not in a header.
  text += "#pragma nv_diag_suppress declared_but_not_referenced\n";
  for (const bundle::Line& line : bundle::abbreviate(bundle::prune(inlined))) text += bundle::squeezed(line) + '\n';
  text += "#pragma nv_diag_default declared_but_not_referenced\n";
  // g++ would warn of each struct of the user's that holds a tensor, since the library's types are hidden.
  text += "#pragma GCC diagnostic ignored \"-Wattributes\"\n";
  // It would also hide each function that takes one of those types, as `solution` may.
  text += "#pragma GCC visibility push(default)\n\n" + numbered(inlined.user) + "#pragma GCC visibility pop\n";
  bundle::demand_fit_for_judge(inlined.user, text);

  if (!options.output.empty()) {
    write_file(options.output, text);
  } else {
    write_stdout(text);
  }
  return 0;
}

}  // namespace

Action define_bundle(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Print a file as one self-contained CUDA source, for a judge such as Tensara");
  add_source_options(command, options->source);
  command.get_option("FILE")->description("A C++ source file");
  command.get_option("--arch")->description("Changes nothing: one bundle serves every GPU");
  command.add_option("-o", options->output, "Write the bundle to a file instead")->type_name("OUT");
  return [options](Words arguments) { return write_bundle(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
