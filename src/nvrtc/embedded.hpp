#pragma once

#include <span>

// The headers that kernels are made of, as they were when the library was built. cmake/embed.cmake defines these.
namespace tegel::embedded {

extern const std::span<const char* const> header_names;
extern const std::span<const char* const> header_texts;
extern const char* const digest;

}  // namespace tegel::embedded
