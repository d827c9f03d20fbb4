#include <string_view>

#include "event.hpp"

// The calls that -fsanitize=alignment, bounds and signed-integer-overflow make for a faulty operation. The structs are
// the start of what both compilers pass.
namespace tegel::check {
namespace {

using detail::text;

struct SourcePlace {
  const char* file;
  std::uint32_t line;
  std::uint32_t column;
};

struct TypeName {
  std::uint16_t kind;
  /// For an integer: twice the logarithm of its bits, and one more if it is signed.
  std::uint16_t width;

  /// It follows in memory, between quotes.
  std::string name() const {
    const std::string_view quoted = reinterpret_cast<const char*>(this + 1);
    const std::size_t open = quoted.rfind('\'', quoted.rfind('\'') - 1);
    return std::string(quoted.substr(open + 1, quoted.rfind('\'') - open - 1));
  }

  /// A value of up to 64 bits is passed as it is.
  Index value(std::uintptr_t handle) const {
    const int spare = 64 - (1 << width / 2);
    if (spare < 0) return *reinterpret_cast<const Index*>(handle);
    return width % 2 == 1 ? static_cast<Index>(handle << spare) >> spare : static_cast<Index>(handle);
  }
};

struct TypeMismatch {
  SourcePlace place;
  const TypeName* type;
  unsigned char log_alignment;
};

struct Overflow {
  SourcePlace place;
  const TypeName* type;
};

struct OutOfBounds {
  SourcePlace place;
  const TypeName* array;
  const TypeName* index;
};

void on_overflow(const Overflow& what, std::uintptr_t a, const char* sign, std::uintptr_t b, std::uintptr_t pc) {
  if (watched == nullptr) return;
  const Event event(pc);
  const TypeName& type = *what.type;
  const std::string operation =
      sign == nullptr ? text("-(", type.value(a), ")") : text(type.value(a), sign, type.value(b));
  event.run.reporter.overflow(event.thread, event.site, operation,
                              text("a signed integer of ", 1 << type.width / 2, " bits"));
}

}  // namespace

extern "C" {

// A hook cannot cancel the access, which may fault on the CPU as well.
void __ubsan_handle_type_mismatch_v1(const TypeMismatch* mismatch, std::uintptr_t address) {
  const std::size_t alignment = std::size_t{1} << mismatch->log_alignment;
  if (watched == nullptr || address % alignment == 0) return;
  const Event event(TEGEL_CALLER);
  event.run.reporter.misaligned(event.thread, event.site, address, alignment);
  Scheduler::stop(event.thread);
}

void __ubsan_handle_alignment_assumption() {}

void __ubsan_handle_out_of_bounds(const OutOfBounds* what, std::uintptr_t index) {
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  {
    const std::string type = what->array->name();
    // A struct's last member of one element often stands for more.
    if (type.ends_with("[1]") && type.find('[') == type.rfind('[') && event.run.launch.cuda != nullptr) return;
    event.run.reporter.outside_array(event.thread, event.site, what->index->value(index), type,
                                     static_cast<int>(what->place.column));
  }
  Scheduler::stop(event.thread);
}

void __ubsan_handle_add_overflow(const Overflow* what, std::uintptr_t a, std::uintptr_t b) {
  on_overflow(*what, a, " + ", b, TEGEL_CALLER);
}

void __ubsan_handle_sub_overflow(const Overflow* what, std::uintptr_t a, std::uintptr_t b) {
  on_overflow(*what, a, " - ", b, TEGEL_CALLER);
}

void __ubsan_handle_mul_overflow(const Overflow* what, std::uintptr_t a, std::uintptr_t b) {
  on_overflow(*what, a, " * ", b, TEGEL_CALLER);
}

void __ubsan_handle_negate_overflow(const Overflow* what, std::uintptr_t a) {
  on_overflow(*what, a, nullptr, 0, TEGEL_CALLER);
}

// The division that follows traps, and is reported then.
void __ubsan_handle_divrem_overflow() {}

}  // extern "C"
}  // namespace tegel::check
