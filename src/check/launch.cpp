#include "launch.hpp"

namespace tegel::check {

Parameter::Parameter(const hooks::checker::Parameter& described) : hooks::checker::Parameter(described), shape(rank) {
  if (rank > 0) get_shape(object, shape.data());
  if (clear_padding == nullptr) return;
  std::vector<unsigned char> room(element_bytes + element_alignment, 0xff);
  void* start = room.data();
  std::size_t bytes = room.size();
  auto* const element = static_cast<unsigned char*>(std::align(element_alignment, element_bytes, start, bytes));
  clear_padding(element);
  value_bytes.assign(element, element + element_bytes);
}

Index Parameter::offset_at(const Index* coordinate) const {
  if (!is_array) return offset_of(object, coordinate);
  Index offset = 0;
  for (const Index extent : shape) offset = offset * extent + *coordinate++;
  return offset;
}

}  // namespace tegel::check
