#include "rewrite.hpp"

namespace tegel::cli::rewrite {
namespace {

/// src/check/locals.cpp defines the hooks.
constexpr const char* declarations =
    "namespace tegel_source {"
    "extern \"C\" void tegel_declare_unset(const char*, const volatile void*, decltype(sizeof 0)) noexcept;"
    "extern \"C\" void* tegel_fence_array(const char*, void*, decltype(sizeof 0), char*) noexcept;"
    "extern \"C\" void tegel_enter_loop() noexcept;"
    "extern \"C\" void tegel_start_round() noexcept;"
    "extern \"C\" void tegel_leave_loop() noexcept;"
    "[[gnu::always_inline]] constexpr void declare(bool is_unset, const char* name, const volatile void* data, "
    "decltype(sizeof 0) bytes) "
    "{"
    "  if (is_unset && !__builtin_is_constant_evaluated()) tegel_declare_unset(name, data, bytes);"
    "}"
    "constexpr int fence_bytes = 128;"
    "[[gnu::always_inline]] constexpr bool moves(bool is_plain, int alignment) {"
    "  return is_plain && alignment <= fence_bytes && !__builtin_is_constant_evaluated();"
    "}"
    "struct Loop {"
    "  [[gnu::always_inline]] constexpr Loop() { if (!__builtin_is_constant_evaluated()) tegel_enter_loop(); }"
    "  [[gnu::always_inline]] constexpr ~Loop() { if (!__builtin_is_constant_evaluated()) tegel_leave_loop(); }"
    "  [[gnu::always_inline]] static constexpr void next() { if (!__builtin_is_constant_evaluated()) "
    "tegel_start_round(); }"
    "};"
    "}";

// What follows a variable's declaration. @ is its name, and # the name under which it is declared.
constexpr Text declare_unset =
    "::tegel_source::declare(__is_trivially_constructible(decltype(#)) && !__is_empty(decltype(#)), \"@\", "
    "__builtin_addressof(@), sizeof @)";
/// An array moves into the middle of a larger one, and its name becomes a reference.
constexpr Text fence =
    "alignas(__alignof__(#)) char tegel_room_@[sizeof # + 2 * ::tegel_source::fence_bytes];"
    "auto& @ = *(::tegel_source::moves(__is_trivially_copyable(decltype(#)), __alignof__(#))"
    " ? static_cast<decltype(&#)>(::tegel_source::tegel_fence_array(\"@\", (void*)&#, sizeof #, tegel_room_@)) : &#);";

std::string filled(Text pattern, const std::string& name, const std::string& declared) {
  std::string text;
  for (const char c : pattern) text += c == '@' ? name : (c == '#' ? declared : std::string(1, c));
  return text;
}

class Checks {
 public:
  Checks(Code& code, const Outline& outline, bool is_cuda) : code_(code), outline_(outline), is_cuda_(is_cuda) {}

  bool add_variables() {
    bool is_added = false;
    for (const Statement& statement : outline_.statements) {
      if (!may_run_in_kernel(*statement.within)) continue;
      if (code_.find(statement.first, statement.end, {"static", "extern", "thread_local", "__shared__"}) != nowhere)
        continue;
      for (const Declarator& variable : outline_.declarators(statement)) {
        const std::string name(code_[variable.name]);
        // In `int exponent, mantissa = split(x, &exponent);` it has a value by the semicolon.
        if (code_.find(variable.end, statement.end, {name}) != nowhere) continue;
        const bool is_fenced = needs_fence(statement, variable);
        const std::string declared = is_fenced ? "tegel_array_" + name : name;
        if (is_fenced) {
          code_.replace(variable.name, declared);
          code_.insert_after(statement.end, filled(fence, name, declared));
        }
        if (!variable.has_value) code_.insert_after(statement.end, filled(declare_unset, name, declared) + ';');
        is_added |= is_fenced || !variable.has_value;
      }
    }
    return is_added;
  }

  /// `for (int i; ...` becomes `if (int i; declare(i), false) {} else for (; ...`.
  bool add_loop_variables() {
    bool is_added = false;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (code_[i] != "for" || !may_take_else(i)) continue;
      std::size_t end = i + 2;
      while (end < code_.partner(i + 1) && code_[end] != ";") end = code_.after(end);
      if (code_[end] != ";") continue;
      std::string calls;
      for (const Declarator& variable : outline_.declarators({i + 2, end, &outline_.around(i)})) {
        const std::string name(code_[variable.name]);
        if (!variable.has_value && code_.find(variable.end, end, {name}) == nowhere)
          calls += filled(declare_unset, name, name) + ", ";
      }
      if (calls.empty()) continue;
      code_.replace(i, "if");
      code_.insert_after(end, calls + "false) {} else for (;");
      is_added = true;
    }
    return is_added;
  }

  /// Both insertions take the statement that follows as their `else`, so that its end need not be found.
  bool add_rounds() {
    if (!has_waits()) return false;
    bool is_added = false;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (!code_.is_one_of(i, {"for", "while", "do"}) || !may_take_else(i)) continue;
      const std::size_t last = code_[i] == "do" ? i : code_.after(i + 1) - 1;
      // The `while` that ends a `do` has no body either.
      if (code_[last + 1] == ";") continue;
      code_.insert_before(i, "if (::tegel_source::Loop tegel_loop; false) {} else");
      code_.insert_after(last, "if (::tegel_source::Loop::next(); false) {} else");
      is_added = true;
    }
    return is_added;
  }

 private:
  bool may_run_in_kernel(const Braces& braces) const {
    const Braces* const function = braces.function;
    if (function == nullptr || is_cuda_) return function != nullptr && braces.is_on_device;
    return function->is_lambda ||
           code_.find(function->head, function->open, {"inline", "constexpr", "Thread", "Block"}) != nowhere;
  }

  /// Whether a loop may run in a kernel, and can follow an `else`.
  bool may_take_else(std::size_t loop) const {
    return may_run_in_kernel(outline_.around(loop)) && !code_.follows_pragma(loop) && code_[loop - 1] != "]";
  }

  /// Whether a variable is an array to which a pointer is taken, and for which a reference can stand.
  bool needs_fence(const Statement& statement, const Declarator& variable) const {
    const Text name = code_[variable.name];
    const std::size_t end = statement.within->close;
    if (code_[variable.name + 1] != "[" || code_.find(statement.first, variable.name, {"constexpr"}) != nowhere ||
        code_.find(variable.name + 1, statement.end, {name}) != nowhere) {
      return false;
    }
    int rank = 0;
    for (std::size_t i = variable.name + 1; code_[i] == "["; i = code_.after(i)) ++rank;
    // No jump may pass a reference.
    for (std::size_t i = statement.end; i < end; i = code_.after(i)) {
      if (code_.is_one_of(i, {"case", "default"})) return false;
    }
    if (code_.find(statement.within->function->open, end, {"goto"}) != nowhere) return false;
    bool has_pointer = false;
    for (std::size_t i = statement.end; (i = code_.find(i + 1, end, {name})) != nowhere;) {
      if (code_.is_one_of(i - 1, {".", "->", "::", "sizeof"})) continue;
      if (code_[i - 1] == "(" && code_.is_one_of(i - 2, {"decltype", "size", "ssize"})) return false;
      int indices = 0;
      for (std::size_t next = i + 1; code_[next] == "["; next = code_.after(next)) ++indices;
      has_pointer |= indices < rank || code_[i - 1] == "&";
    }
    return has_pointer;
  }

  bool has_waits() const {
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const Text word = code_[i];
      if (word.ends_with("barrier") || word.starts_with("warp_") || word.starts_with("block_") || word == "sync" ||
          word.starts_with("__syncthreads")) {
        return true;
      }
    }
    return false;
  }

  Code& code_;
  const Outline& outline_;
  bool is_cuda_;
};

}  // namespace

void add_checks(Code& code, const Outline& outline, bool is_cuda) {
  Checks checks(code, outline, is_cuda);
  const bool has_variables = checks.add_variables();
  const bool has_loop_variables = checks.add_loop_variables();
  if (checks.add_rounds() || has_variables || has_loop_variables) code.insert_before(0, declarations);
}

}  // namespace tegel::cli::rewrite
