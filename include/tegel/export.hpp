#pragma once

#include "tegel/tegel.hpp"

// This one comes before the rest.
#include "tegel/base/hide_macros.hpp"

// All of Tegel, and the macros that offer host functions and kernels to Python. docs/python.md describes them.
#include "tegel/export/kernel.hpp"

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

// The loader defines TEGEL_INSTANCE_OF_name for the one kernel that a build is for. For the others it is a call that is
// never instantiated.

/// TEGEL_EXPORT_KERNEL(kernel, parameter...) names each parameter that `launch` takes an argument for. For a template,
/// `mutable` marks the tensors that it writes, and its own arguments follow in their order: `typename x` is the element
/// type of x, and `constexpr size` an integer.
#define TEGEL_EXPORT_KERNEL(kernel, ...)                                                                       \
  [[maybe_unused]] static const bool tegel_exports_##kernel =                                                  \
      ::tegel::detail::exported::add_kernel<::tegel::detail::exported::purpose(#kernel, TEGEL_INSTANCE)>(      \
          #kernel, #__VA_ARGS__,                                                                               \
          [](auto tegel_later) -> decltype(::tegel::detail::exported::kernel_address(tegel_later, ::kernel)) { \
            return ::tegel::detail::exported::kernel_address(tegel_later, ::kernel);                           \
          },                                                                                                   \
          []([[maybe_unused]] auto tegel_later) { return TEGEL_INSTANCE_OF_##kernel(tegel_later); })

extern "C" [[gnu::used, gnu::visibility("default")]] inline const tegel::hooks::exported::Function* tegel_exports(
    const tegel::hooks::Host* host) {
  return tegel::detail::exported::join(*host);
}
