#include <cstdio>

#include "cli/layout/picture.hpp"
#include "command.hpp"

namespace tegel::cli {
namespace {

using detail::text;

constexpr Index max_listed_offsets = Index{1} << 24;
constexpr int refused_status = 1;

struct Options {
  std::string expression;
  Words further;  // of an expression that was not in quotes
  bool offsets = false;
  std::string svg;
  std::string colour = "offset";
  Index element_bytes = 4;
  std::string tile;
};

void put(const std::string& words) {
  if (std::fputs(words.c_str(), stdout) < 0) fail_with_errno("cannot write to", "standard output");
}

void put_offsets(const LayoutValue& layout) {
  std::string line;
  for (Index index = 0, size = layout.size(); index < size; ++index) {
    line += (index == 0 ? "" : " ") + std::to_string(layout(index));
    if (line.size() > 65536) put(std::exchange(line, ""));
  }
  put(line + "\n");
}

Picture picture_for(const Options& options, const LayoutValue& layout) {
  if (!options.tile.empty()) {
    const std::size_t sign = options.tile.find_first_of(",x");
    const Words sizes{options.tile.substr(0, sign), sign == std::string::npos ? "" : options.tile.substr(sign + 1)};
    const auto is_size = [](const std::string& word) {
      return !word.empty() && word.size() < 10 && word[0] != '0' && word.find_first_not_of("0123456789") == word.npos;
    };
    if (!is_size(sizes[0]) || !is_size(sizes[1])) {
      throw Failure("--tile is '" + options.tile + "'; give ROWS,COLS, as in 16,8");
    }
    return picture_of_owners(layout, std::stoi(sizes[0]), std::stoi(sizes[1]));
  }
  const Colouring by_value = options.colour == "thread" ? Colouring::thread : Colouring::offset;
  return picture_of(layout, options.colour == "bank" ? Colouring::bank : by_value, options.element_bytes);
}

void show(const Options& options, const Evaluation& evaluation) {
  const LayoutValue& layout = evaluation.layout;
  if (evaluation.number) {
    if (options.offsets || !options.svg.empty())
      throw Failure("the expression gives a number, which has no offsets or picture");
    return put(text(*evaluation.number, "\n"));
  }
  if (options.offsets && layout.size() > max_listed_offsets) {
    throw Failure(
        text("the layout has ", layout.size(), " elements, but --offsets lists at most ", max_listed_offsets));
  }
  if (!options.svg.empty()) write_file(options.svg, svg_text(picture_for(options, layout)));
  if (options.offsets) return put_offsets(layout);
  std::string grid;
  if (layout.size() > max_picture_cells) {
    grid = text("(", layout.size(), " elements; a grid shows at most ", max_picture_cells, ")\n");
  } else if (options.svg.empty()) {
    grid = grid_text(picture_for(options, layout));
  }
  put(to_string(layout) + "\n" + grid);
  if (evaluation.extended)
    put("note: this runs past the end of an operand, along its last leaf. A tensor refuses that\n");
}

int run(Options options, const Words& more) {
  append(options.further, more);
  if (options.expression.empty() && options.further.empty())
    throw Failure("no EXPR was given; try tegel layout '(4,3):(1,10)', or see --help");
  std::string expression = options.expression;
  for (const std::string& word : options.further) expression += (expression.empty() ? "" : " ") + word;
  try {
    show(options, evaluate_layout(expression));
  } catch (const Refused& refusal) {
    std::fprintf(stderr, "tegel: refused: %s\n", refusal.what());
    return refused_status;
  }
  return 0;
}

}  // namespace

Action define_layout(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Evaluate a layout expression, and draw it");
  command.footer(
      "Example: tegel layout 'compose((4,3):(1,10), 2:3)'\n"
      "The exit status is 1 if an operation is refused, and 2 if EXPR is malformed or beyond a limit.");
  command.add_option("EXPR", options->expression, "SHAPE:STRIDES, or nested calls of the layout algebra")
      ->type_name("");
  command.add_option("MORE", options->further)->group("");
  command.add_flag("--offsets", options->offsets, "Print only the offsets, in index order");
  command.add_option("--svg", options->svg, "Draw the layout into this file")
      ->type_name("OUT")
      ->check([](const std::string& path) { return path.empty() ? "give a file" : ""; });
  auto* colour = command.add_option("--color", options->colour, "What a cell's colour shows")
                     ->check(CLI::IsMember({"offset", "thread", "bank"}));
  command.add_option("--element-bytes", options->element_bytes, "An element's size, for banks; 4 by default")
      ->check(CLI::Range(1, 128));
  command.add_option("--tile", options->tile, "Read EXPR as (thread, value), and show who holds each cell of a tile")
      ->type_name("ROWS,COLS")
      ->excludes(colour);
  return [options](const Words& arguments) { return run(*options, arguments); };
}

}  // namespace tegel::cli
