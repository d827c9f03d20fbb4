#pragma once

#include "tegel/tegel.hpp"

// This one comes before the rest.
#include "tegel/base/hide_macros.hpp"

// All of Tegel, and the macro that offers a host function to Python. docs/python.md describes it.
#include "tegel/export/call.hpp"

// This one comes last.
#include "tegel/base/restore_macros.hpp"

// For an instance of a template, the loader builds the file again with its name and its arguments in these. The name
// "only a list" asks for no entry at all.
#ifndef TEGEL_INSTANCE
#define TEGEL_INSTANCE "no function"
#define TEGEL_INSTANCE_ARGUMENTS
#endif

// The qualified name leaves out Tegel's own functions of that name. The empty pack keeps nvcc from counting arguments
// that are meant for another function.

/// TEGEL_EXPORT(function, parameter...), after a function of the global namespace, names each parameter but the queue.
/// `= VALUE` gives one a default. For a template, `mutable` marks the tensors that it writes, and `constexpr` an
/// integer that it takes as a `Const`.
#define TEGEL_EXPORT(function, ...)                                                                          \
  [[maybe_unused]] static const bool tegel_exports_##function =                                              \
      ::tegel::detail::exported::add<::tegel::detail::exported::purpose(#function, TEGEL_INSTANCE)>(         \
          #function, #__VA_ARGS__,                                                                           \
          [](auto tegel_later) -> decltype(::tegel::detail::exported::address_of(tegel_later, ::function)) { \
            return ::tegel::detail::exported::address_of(tegel_later, ::function);                           \
          },                                                                                                 \
          [](const auto& tegel_call, auto... tegel_none) {                                                   \
            return ::function(tegel_none..., tegel_call.queue() TEGEL_INSTANCE_ARGUMENTS);                   \
          })

extern "C" [[gnu::used, gnu::visibility("default")]] inline const tegel::hooks::exported::Function* tegel_exports(
    const tegel::hooks::Host* host) {
  return tegel::detail::exported::join(*host);
}
