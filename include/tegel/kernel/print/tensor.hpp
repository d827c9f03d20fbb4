#pragma once

#include "tegel/kernel/print/print.hpp"
#include "tegel/tensor/tensor.hpp"

// A tensor's elements as text, in nested brackets with one row on each line.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
TEGEL_FN constexpr Format value_format() {
  Format format;
  format.add_value<T>();
  return format;
}

/// Calls out(format, words) for one value.
TEGEL_CALLS_ANY
template <class Out, class T>
TEGEL_FN void put_value(Out& out, const T& value) {
  static constexpr Format format = value_format<T>();
  std::uint64_t words[format.words] = {};
  std::uint64_t* next = words;
  pack_value(next, value);
  out(format.text, words);
}

template <int Axis, class Out, class V, class... I>
TEGEL_FN void put_elements(Out& out, const V& t, I... at) {
  if constexpr (Axis == V::rank) {
    put_value(out, t(at...));
  } else {
    put_value(out, '[');
    for (Index i = 0; i < t.extent(Axis); ++i) {
      if (i > 0) put_value(out, Axis + 1 < V::rank ? ",\n" : ", ");
      for (int indent = 0; i > 0 && Axis + 1 < V::rank && indent <= Axis; ++indent) put_value(out, ' ');
      put_elements<Axis + 1>(out, t, at..., i);
    }
    put_value(out, ']');
  }
}

struct ToOutput {
  template <int Count>
  TEGEL_FN void operator()(const char* format, const std::uint64_t (&words)[Count]) const {
    arch::print(format, words);
  }
};

}  // namespace detail

/// Writes a tensor's elements to standard output. They go out one by one, so let only one thread print at a time.
template <Viewable V>
TEGEL_FN void print(const V& source) {
  detail::ToOutput out;
  detail::put_elements<0>(out, source.view());
  print();
}

/// The same text, for a tensor in host memory.
template <Viewable V>
std::string to_string(const V& source) {
  if constexpr (requires { source.owner(detail::Trusted{}); }) {
    if (const auto* queue = source.owner(detail::Trusted{});
        queue != nullptr && queue->device.kind != decltype(queue->device.kind)::cpu) {
      detail::refuse("to_string needs host memory, but the buffer lies on ", queue->device.id, "; download it first");
    }
  }
  std::string result;
  auto out = [&](const char* format, const std::uint64_t* words) {
    result += detail::arch::message_text(format, words);
  };
  detail::put_elements<0>(out, source.view());
  return result;
}

template <class Traits, Viewable V>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const V& source) {
  return out << to_string(source);
}

}  // namespace TEGEL_NAMESPACE
