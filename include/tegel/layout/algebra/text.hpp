#pragma once

#include "tegel/base/error.hpp"
#include "tegel/layout/algebra/operations.hpp"

// Layouts and refusals as text. These are templates so that only programs that use them compile them.
namespace TEGEL_NAMESPACE::detail::algebra {

/// Spells a layout as "(4,(2,3)):(1,(4,8))", by out.add(text) and out.add_number(value).
TEGEL_CALLS_ANY
template <int N, class Out>
TEGEL_FN constexpr void spell(const Tree<N>& layout, Out& out) {
  for (int side = 0; side < 2; ++side) {
    out.add(side == 0 ? "" : ":");
    out.add(layout.count == 0 ? "()" : "");
    for (int i = 0; i < layout.count; ++i) {
      out.add(i == 0 ? "" : ",");
      for (int n = 0; n < layout[i].opens; ++n) out.add("(");
      out.add_number(side == 0 ? layout[i].extent.value : layout[i].stride.value);
      for (int n = 0; n < layout[i].closes; ++n) out.add(")");
    }
  }
}

/// Spells the swizzle that goes before a layout.
TEGEL_CALLS_ANY
template <class Out>
TEGEL_FN constexpr void spell_swizzle(int bits, int base, int shift, Index origin, Out& out) {
  const Index numbers[] = {bits, base, shift, origin};
  for (int i = 0; i < 4; ++i) {
    out.add(i == 0 ? "Sw<" : (i < 3 ? "," : "> o "));
    out.add_number(numbers[i]);
  }
  out.add(" o ");
}

/// A call that was refused.
template <int N>
struct Refusal {
  Op op;
  const Tree<N>& a;
  const Tree<N>& b;
  bool by_mode;
  const Verdict& verdict;
};

#ifdef TEGEL_HAS_HOST
struct Spelling {
  std::string text;
  void add(const char* piece) { append(text, piece); }
  void add_number(Index value) { append(text, value); }
};

template <int N>
[[gnu::cold]] std::string to_string(const Tree<N>& layout) {
  Spelling out;
  spell(layout, out);
  return out.text;
}

/// "compose(4:1, 2:3): ...".
template <int N>
[[gnu::cold]] std::string to_string(const Refusal<N>& refusal) {
#define TEGEL_TEXT(name) #name,
  const char* const names[] = {TEGEL_LAYOUT_OPERATIONS(TEGEL_TEXT)};
#undef TEGEL_TEXT
#define TEGEL_TEXT(name, text) text,
  const char* const reasons[] = {"", TEGEL_LAYOUT_CLASHES(TEGEL_TEXT)};
#undef TEGEL_TEXT
  const Op op = refusal.op;
  const Tree<N>& b = refusal.b;
  const bool numbers = op == Op::complement || op == Op::recast || op == Op::reshape || op == Op::tile_to_shape;
  std::string message = text(names[static_cast<int>(op)], "(", refusal.a);
  if (numbers) {
    for (int i = 0; i < b.count; ++i) message += text(", ", b[i].extent.value);
  } else if (refusal.by_mode) {
    for (int i = 0; i < b.rank(); ++i) message += text(i == 0 ? ", <" : ", ", b.mode(i), i + 1 == b.rank() ? ">" : "");
  } else if (op >= Op::compose) {
    message += text(", ", b);
  }
  message += text("): ", reasons[static_cast<int>(refusal.verdict.clash)]);

  const std::string slots[] = {"First", "Second", "Third", "Count"};
  for (int i = 0; i < 4; ++i) {
    const Leaf& mode = refusal.verdict.modes[i % 3];
    const std::size_t at = message.find(slots[i]);
    if (at == std::string::npos) continue;
    message.replace(at, slots[i].size(),
                    i < 3 ? text(mode.extent.value, ":", mode.stride.value) : text(refusal.verdict.count));
  }
  return message;
}
#endif

}  // namespace TEGEL_NAMESPACE::detail::algebra
