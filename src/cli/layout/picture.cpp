#include "picture.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace tegel::cli {
namespace {

using detail::text;

constexpr Index banks = 32;
constexpr Index bank_bytes = 4;

Index floor_mod(Index a, Index b) { return (a % b + b) % b; }

void demand_drawable(const char* subject, Index cells) {
  if (cells > max_picture_cells) {
    throw Failure(text(subject, " has ", cells, " elements, but a picture shows at most ", max_picture_cells));
  }
}

/// A light colour, on which black text can be read. Hue is in turns.
std::string pastel(double hue, double depth) {
  std::string colour = "#";
  for (const double phase : {0.0, 1.0 / 3, 2.0 / 3}) {
    const double wave = (1 - std::cos(2 * M_PI * (hue - phase))) / 2;
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(std::lround(255 * (1 - depth * wave))));
    colour += digits;
  }
  return colour;
}

/// Offsets go from yellow to blue. Threads and banks get hues that set neighbours far apart.
std::string colour_of(const Picture& picture, Index key, Index least, Index most) {
  if (picture.colouring == Colouring::offset) {
    const double part = most == least ? 0 : static_cast<double>(key - least) / static_cast<double>(most - least);
    return pastel(0.14 + 0.46 * part, 0.25 + 0.3 * part);
  }
  return pastel(static_cast<double>(floor_mod(key, banks) * 13 % banks) / banks, key % 2 == 0 ? 0.5 : 0.32);
}

std::string escaped(const std::string& plain) {
  std::string result;
  for (const char c : plain) result += c == '<' ? "&lt;" : (c == '>' ? "&gt;" : std::string(1, c));
  return result;
}

std::string padded(const std::string& word, std::size_t width) { return std::string(width - word.size(), ' ') + word; }

std::string both_lines(const Cell& cell) { return cell.note.empty() ? cell.label : cell.label + " " + cell.note; }

}  // namespace

Picture picture_of(const LayoutValue& layout, Colouring colouring, Index element_bytes) {
  demand_drawable("the layout", layout.size());
  Picture picture{to_string(layout), colouring, 0, 0, {}};
  if (layout.size() == 0) return picture;
  picture.rows = layout.tree.rank() == 1 ? 1 : layout.tree.mode(0).size().value;
  picture.cols = layout.size() / picture.rows;
  for (Index row = 0; row < picture.rows; ++row) {
    for (Index col = 0; col < picture.cols; ++col) {
      const Index offset = layout(row + col * picture.rows);
      Cell cell{text(colouring == Colouring::thread ? "T" : "", offset), "", offset};
      if (colouring == Colouring::bank) {
        cell.key = floor_mod(offset, banks * bank_bytes) * element_bytes / bank_bytes % banks;
        cell.note = text("b", cell.key);
      }
      picture.cells.push_back(cell);
    }
  }
  return picture;
}

Picture picture_of_owners(const LayoutValue& layout, Index rows, Index cols) {
  demand_drawable("the layout", layout.size());
  demand_drawable("the tile", rows * cols);
  Picture picture{to_string(layout), Colouring::thread, rows, cols, std::vector<Cell>(rows * cols)};
  const Index threads = layout.tree.mode(0).size().value;
  for (Index index = 0; index < layout.size(); ++index) {
    const Index offset = layout(index);
    if (offset < 0 || offset >= rows * cols) {
      throw Failure(text("value ", index / threads, " of thread ", index % threads, " has the offset ", offset,
                         ", which is outside a tile of ", rows, " by ", cols));
    }
    Cell& cell = picture.cells[offset % rows * cols + offset / rows];
    if (cell.label.empty()) {
      cell = Cell{text("T", index % threads), text("V", index / threads), index % threads};
    } else if (!cell.note.ends_with('+')) {
      cell.note += '+';
    }
  }
  return picture;
}

std::string grid_text(const Picture& picture) {
  if (picture.cells.empty()) return "";
  const std::size_t margin = text(picture.rows - 1).size();
  std::size_t width = text(picture.cols - 1).size();
  for (const Cell& cell : picture.cells) width = std::max(width, both_lines(cell).size());
  const std::string gap = picture.cells[0].note.empty() ? " " : "  ";
  std::string result(margin + 2, ' ');
  for (Index col = 0; col < picture.cols; ++col) result += gap + padded(text(col), width);
  result += "\n" + padded("+", margin + 2) + std::string(picture.cols * (width + gap.size()), '-') + "\n";
  for (Index row = 0; row < picture.rows; ++row) {
    result += padded(text(row), margin) + " |";
    for (Index col = 0; col < picture.cols; ++col) {
      const Cell& cell = picture.cells[row * picture.cols + col];
      result += gap + padded(cell.label.empty() ? "." : both_lines(cell), width);
    }
    result += "\n";
  }
  return result;
}

std::string svg_text(const Picture& picture) {
  constexpr Index letter = 8;  // a little more than one is wide
  Index longest = static_cast<Index>(text(picture.cols - 1).size());
  Index least = INT64_MAX;
  Index most = INT64_MIN;
  bool has_notes = false;
  for (const Cell& cell : picture.cells) {
    longest = std::max({longest, static_cast<Index>(cell.label.size()), static_cast<Index>(cell.note.size())});
    least = std::min(least, cell.key);
    most = std::max(most, cell.key);
    has_notes = has_notes || !cell.note.empty();
  }
  const Index wide = std::max<Index>(32, longest * letter + 10);
  const Index high = has_notes ? 34 : 26;
  const Index left = 16 + letter * static_cast<Index>(text(picture.rows - 1).size());
  const Index top = 48;
  const Index width = std::max(left + picture.cols * wide, 10 + letter * static_cast<Index>(picture.title.size())) + 10;
  const Index height = top + picture.rows * high + 10;
  const auto write = [](Index x, Index y, const char* attributes, const std::string& words) {
    return text("<text x=\"", x, "\" y=\"", y, "\"", attributes, ">", escaped(words), "</text>");
  };
  constexpr const char* small = R"( font-size="10" fill="#444")";

  std::string svg =
      text(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", width, R"(" height=")", height, R"(" viewBox="0 0 )",
           width, " ", height, R"(" font-family="monospace" font-size="13" text-anchor="middle">)", "\n<title>",
           escaped(picture.title), "</title>\n", R"(<rect width="100%" height="100%" fill="#fff"/>)", "\n",
           write(10, 20, R"( text-anchor="start")", picture.title), "\n");
  for (Index col = 0; col < picture.cols; ++col) svg += write(left + col * wide + wide / 2, top - 6, small, text(col));
  for (Index row = 0; row < picture.rows; ++row) {
    const Index y = top + row * high;
    svg += "\n" + write(left / 2 + 2, y + high / 2 + 4, small, text(row));
    for (Index col = 0; col < picture.cols; ++col) {
      const Cell& cell = picture.cells[row * picture.cols + col];
      const Index x = left + col * wide;
      svg += text("\n<rect x=\"", x, "\" y=\"", y, "\" width=\"", wide, "\" height=\"", high, "\" fill=\"",
                  cell.label.empty() ? "#eee" : colour_of(picture, cell.key, least, most), R"(" stroke="#fff"/>)");
      if (!cell.label.empty()) svg += write(x + wide / 2, y + (has_notes ? 15 : 18), "", cell.label);
      if (!cell.note.empty()) svg += write(x + wide / 2, y + 28, small, cell.note);
    }
  }
  return svg + "\n</svg>\n";
}

}  // namespace tegel::cli
