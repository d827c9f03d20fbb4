#include "unset_locals.hpp"

#include <algorithm>

namespace tegel::check {

std::uint64_t UnsetLocals::Variable::bits_of(std::uintptr_t first, std::size_t bytes) const {
  const auto below = [&](std::uintptr_t end) {
    return end <= address ? 0 : end - address >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << (end - address)) - 1;
  };
  return below(first + bytes) & ~below(first);
}

void UnsetLocals::declare(const char* name, std::uintptr_t address, std::size_t bytes, int depth) {
  for (std::uintptr_t at = address; at < address + bytes; ++at) *reinterpret_cast<unsigned char*>(at) = byte_at(at);
  const auto known = std::ranges::find(variables_, address, &Variable::address);
  Variable& variable =
      known != variables_.end() ? *known : variables_.emplace_back(Variable{name, address, bytes, 0, depth});
  variable.unwritten = variable.bits_of(address, bytes);
}

void UnsetLocals::note_write(std::uintptr_t address, std::size_t bytes) {
  for (Variable& variable : variables_) variable.unwritten &= ~variable.bits_of(address, bytes);
}

const char* UnsetLocals::name_at(std::uintptr_t address) const {
  const char* candidate = nullptr;
  int candidates = 0;
  for (const Variable& variable : variables_) {
    if (address - variable.address < variable.size) return variable.name;
    if (variable.unwritten != 0) candidate = variable.name, ++candidates;
  }
  return candidates == 1 ? candidate : nullptr;
}

bool UnsetLocals::holds(std::uintptr_t address, std::size_t bytes) const {
  // Some writes go unreported, such as that of a call's result.
  for (std::uintptr_t at = address; at < address + bytes; ++at) {
    if (*reinterpret_cast<const unsigned char*>(at) != byte_at(at)) return false;
  }
  if (bytes >= 4 || is_unset_word(address / 4 * 4)) return true;
  return std::ranges::any_of(variables_, [&](const Variable& variable) {
    return (variable.unwritten & variable.bits_of(address, bytes)) != 0;
  });
}

}  // namespace tegel::check
