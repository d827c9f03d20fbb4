#include <cstdlib>

#include "cli/layout/picture.hpp"

// Any text is refused or gives a layout within the limits, which can be drawn and reads back as itself.
extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  using namespace tegel::cli;
  LayoutValue layout;
  try {
    layout = evaluate_layout({reinterpret_cast<const char*>(data), size}).layout;
  } catch (const Failure&) {
    return 0;
  } catch (const Refused&) {
    return 0;
  }
  const std::string spelled = to_string(layout);
  if (layout.tree.overfull || !layout.tree.is_addressable()) std::abort();
  if (layout.size() <= 64 && svg_text(picture_of(layout, Colouring::bank, 2)).empty()) std::abort();
  try {
    if (to_string(evaluate_layout(spelled).layout) != spelled) std::abort();
  } catch (const Failure& failure) {
    // An operation can nest its result more deeply than an expression may be.
    if (std::string_view(failure.what()).find("nested more than") == std::string_view::npos) std::abort();
  }
  return 0;
}
