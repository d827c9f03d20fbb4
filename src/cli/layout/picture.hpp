#pragma once

#include <string>
#include <vector>

#include "expression.hpp"

namespace tegel::cli {

/// The most cells that a grid or a drawing has.
inline constexpr Index max_picture_cells = 16384;

enum class Colouring { offset, thread, bank };

struct Cell {
  std::string label;  // empty where nothing lies
  std::string note;
  /// Cells with one key share a colour.
  Index key = 0;
};

struct Picture {
  std::string title;
  Colouring colouring = Colouring::offset;
  Index rows = 0;
  Index cols = 0;
  std::vector<Cell> cells;  // row by row
};

/// The first mode goes down and the others across; a layout of rank 1 is one row. Each cell holds its offset.
Picture picture_of(const LayoutValue& layout, Colouring colouring, Index element_bytes);

/// A tile in which each cell names the thread and the value that `layout` sends to it. The layout's first mode is the
/// thread, and its offsets count down the tile's columns.
Picture picture_of_owners(const LayoutValue& layout, Index rows, Index cols);

std::string grid_text(const Picture& picture);
std::string svg_text(const Picture& picture);

}  // namespace tegel::cli
