#pragma once

#include "tegel/arch/message.hpp"
#include "tegel/arch/place.hpp"
#include "tegel/layout/modes.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/numeric/vec.hpp"

// From a kernel's values to a message: a format, made at compile time, and the words that it consumes.
namespace TEGEL_NAMESPACE::detail {

template <class T>
inline constexpr bool is_xyz = false;
template <class T>
inline constexpr bool is_xyz<Xyz<T>> = true;

/// How many parts a value that prints as "(a, b, ...)" has; 0 for any other.
template <class T>
TEGEL_FN constexpr int part_count() {
  if constexpr (is_vec<T>) {
    return T::width;
  } else {
    return is_xyz<T> ? 3 : coord_rank<T>;
  }
}

template <class T>
TEGEL_FN constexpr auto part_of(const T& value, int i) {
  if constexpr (is_xyz<T>) {
    return i == 0 ? value.x : (i == 1 ? value.y : value.z);
  } else {
    return value[i];
  }
}

template <class T>
concept Text = std::is_same_v < std::decay_t<T>,
const char* > || std::is_same_v<std::decay_t<T>, char*>;

/// A format for arch::print, built at compile time from the values' types.
struct Format {
  char text[arch::max_format_bytes] = {};
  int length = 0;
  int words = 0;

  TEGEL_FN constexpr void add(const char* piece) {
    for (; *piece != '\0' && length + 1 < arch::max_format_bytes; ++piece) text[length++] = *piece;
  }

  TEGEL_FN constexpr void add_number(Index /*value*/) {
    add("%lld");
    ++words;
  }

  template <class T>
  TEGEL_FN constexpr void add_value() {
    if constexpr (IsLayout<T>) {
      spell_layout(T(), *this);
    } else if constexpr (part_count<T>() > 0) {
      for (int i = 0; i < part_count<T>(); ++i) {
        add(i == 0 ? "(" : ", ");
        add_value<decltype(part_of(std::declval<T>(), 0))>();
      }
      add(")");
    } else {
      ++words;
      if constexpr (Text<T> || std::is_same_v<T, bool>) {
        add("%s");
      } else if constexpr (std::is_same_v<T, char>) {
        add("%c");
      } else if constexpr (std::is_pointer_v<T>) {
        add("%p");
      } else if constexpr (Integer<T> || std::is_enum_v<T>) {
        add(std::is_unsigned_v<T> ? "%llu" : "%lld");
      } else {
        static_assert(std::is_constructible_v<float, T>,
                      "print takes numbers, text, pointers, vectors and coordinates, layouts, or one tensor by itself; "
                      "print a struct's members instead");
        add(std::is_same_v<T, double> ? "%.15g" : "%.7g");
      }
    }
  }
};

/// Takes the numbers of a layout as it is spelled.
struct LayoutWords {
  std::uint64_t*& out;
  TEGEL_FN static void add(const char* /*piece*/) {}
  TEGEL_FN void add_number(Index value) const { *out++ = static_cast<std::uint64_t>(value); }
};

/// Appends the words that the format of `value` consumes.
template <class T>
TEGEL_FN void pack_value(std::uint64_t*& out, const T& value) {
  if constexpr (IsLayout<T>) {
    const LayoutWords words{out};
    spell_layout(value, words);
  } else if constexpr (part_count<T>() > 0) {
    unroll<part_count<T>()>([&](auto i) { pack_value(out, part_of(value, i)); });
  } else if constexpr (std::is_same_v<T, bool>) {
    pack_value(out, value ? "true" : "false");
  } else if constexpr (Text<T>) {
    const char* const text = value;
    *out++ = reinterpret_cast<std::uintptr_t>(text != nullptr ? text : "(null)");
  } else if constexpr (std::is_pointer_v<T>) {
    *out++ = reinterpret_cast<std::uintptr_t>(value);
  } else if constexpr (Integer<T> || std::is_enum_v<T>) {
    *out++ = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse): a sign is to be kept
  } else if constexpr (std::is_same_v<T, float>) {
    *out++ = arch::double_bits_of(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    *out++ = bit_cast<std::uint64_t>(static_cast<double>(value));
  } else if constexpr (std::is_constructible_v<float, T>) {
    pack_value(out, static_cast<float>(value));
  }
}

/// One line: `lead`, which consumes at most `lead_words`, then the values with spaces between them.
template <class... Values>
TEGEL_FN constexpr Format line_format(const char* lead, int lead_words) {
  Format format;
  format.add(lead);
  format.words = lead_words;
  [[maybe_unused]] const char* separator = format.length == 0 ? "" : ": ";
  ((format.add(separator), format.add_value<Values>(), separator = " "), ...);
  format.add("\n");
  return format;
}

}  // namespace TEGEL_NAMESPACE::detail
