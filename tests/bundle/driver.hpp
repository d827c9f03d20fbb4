// Calls solutions as against_pytorch.py asks, on a queue that they all share.
#pragma once

#include <fstream>
#include <iostream>
#include <span>
#include <tegel/tegel.hpp>
#include <tuple>

inline tegel::Queue& the_queue() {
  static tegel::Queue queue;
  return queue;
}

/// Reads a number; or for a pointer, "host" or "device", and the size and the name of a file to read or else to write.
template <class T>
struct Argument {
  T value{};

  Argument() { std::cin >> value; }
  T get() const { return value; }
  void finish() const {}
};

template <class T>
struct Argument<T*> {
  using Element = std::remove_const_t<T>;
  std::string place, file;
  std::vector<Element> on_host;
  tegel::Buffer<Element> buffer;

  Argument() {
    std::streamsize bytes = 0;
    std::cin >> place >> bytes >> file;
    std::vector<Element> values(bytes / sizeof(T));
    std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(values.data()), bytes);
    if (place == "host") on_host = values;
    buffer = std::is_const_v<T> ? the_queue().upload(values) : the_queue().allocate<Element>(values.size());
  }
  T* get() { return place == "host" ? on_host.data() : buffer.data(); }
  void finish() const {
    if (std::is_const_v<T>) return;
    const std::vector<Element> values = the_queue().download(buffer);
    std::ofstream(file, std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }
};

template <class... Parameters>
void drive(void (*solution)(Parameters...)) {
  std::apply(
      [&](auto&&... arguments) {
        solution(arguments.get()...);
        (arguments.finish(), ...);
      },
      std::tuple{Argument<Parameters>()...});
}
