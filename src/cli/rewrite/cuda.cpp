#include <algorithm>

#include "rewrite.hpp"

// The calls that this writes are those of src/cuda/include/tegel/cuda/kernel.hpp.
namespace tegel::cli::rewrite {
namespace {

const std::string plain = "::tegel::plain::";

class Translation {
 public:
  Translation(Code& code, const Outline& outline, bool is_checked)
      : code_(code), outline_(outline), is_checked_(is_checked) {}

  void run() {
    for (const Statement& statement : outline_.statements) translate_variables(statement);
    for (const Braces& braces : outline_.braces) {
      if (braces.kind != Braces::Kind::function || !braces.is_on_device || braces.outer->is_on_device) continue;
      const bool is_kernel = code_.find(braces.head, braces.open, {"__global__"}) != nowhere;
      translate_calls(braces, is_kernel);
      if (is_kernel) translate_kernel(braces);
      declare_files_shared(braces);
    }
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (code_[i] == "<<" && code_[i + 1] == "<" && code_[i - 1] != "operator") translate_launch(i);
      if (code_.is_one_of(i,
                          {"__global__", "__device__", "__host__", "__constant__", "__managed__", "__grid_constant__"}))
        code_.replace(i, "");
      if (code_[i] == "__noinline__" && !code_.is_one_of(i + 1, {")", ",", "]"})) code_.replace(i, "");
      if (code_[i] == "__launch_bounds__") code_.erase(i, code_.after(i + 1));
    }
  }

 private:
  /// kernel<<<grid, block>>>(x) becomes (configure(grid, block), kernel(x)), as under nvcc.
  void translate_launch(std::size_t open) {
    if (outline_.around(open).is_on_device) refuse(code_.place(open), "a launch from a kernel");
    std::size_t close = open + 2;
    while (code_[close] != ">" || code_[close + 1] != ">" || code_[close + 2] != ">" || code_[close + 3] != "(") {
      if (close >= code_.size() || code_[close] == ";")
        throw Failure(code_.place(open) + "this <<< needs its >>>, and then arguments");
      close = code_.is_one_of(close, {"(", "[", "{"}) ? code_.after(close) : close + 1;
    }
    code_.insert_before(start_of_callee(open), '(' + plain + "configure(" + code_.spelled(open + 2, close) + "),");
    code_.erase(open, close + 3);
    code_.insert_after(code_.partner(close + 3), ")");
  }

  std::size_t start_of_callee(std::size_t end) const {
    const auto is_value = [&](std::size_t i) {
      return code_.is_name(i) && !code_.is_one_of(i, {"else", "do", "return"});
    };
    for (std::size_t i = end;;) {
      if (code_[i - 1] == ">") {
        std::size_t open = i - 1;
        while (open > 0 && (code_[open] != "<" || code_.closing_angle(open) != i - 1)) --open;
        i = open;
      }
      while (code_[i - 1] == "]") i = code_.partner(i - 1);
      if (code_[i - 1] == ")") return code_.partner(i - 1);
      if (!is_value(i - 1)) return i;
      if (code_[--i - 1] == "template") --i;
      if (!code_.is_one_of(i - 1, {"::", ".", "->"})) return i;
      if (!is_value(--i - 1) && !code_.is_one_of(i - 1, {">", "]"})) return i;
    }
  }

  /// The parentheses around a function's parameters.
  std::size_t parameters_of(const Braces& function) const {
    std::size_t i = outline_.after_attributes(function.head);
    while (i < function.open && (code_[i] != "(" || code_[i - 1] == "decltype"))
      i = outline_.after_attributes(code_.after(i));
    return i;
  }

  /// A kernel's body becomes a lambda, which a call of the kernel launches.
  void translate_kernel(const Braces& kernel) {
    std::string captures = "=", arguments;
    const std::size_t open = parameters_of(kernel);
    for (std::size_t first = open + 1, end = first; first < code_.partner(open); first = ++end) {
      while (end < code_.partner(open) && code_[end] != ",") end = code_.after(end);
      bool is_reference = false;
      for (std::size_t i = first; i < end && code_[i] != "="; i = code_.after(i)) {
        is_reference |= code_[i] == "&";
      }
      const std::size_t name = parameter_name(first, end);
      if (name == nowhere) continue;
      const std::string word(code_[name]);
      const bool is_pack = code_[name - 1] == "...";
      if (is_reference) captures += ", &" + word + (is_pack ? "..." : "");
      if (!is_reference)
        arguments += ", " + plain + "argument(" + (is_pack ? "\"\"" : '"' + word + '"') + ", " + word + ')' +
                     (is_pack ? "..." : "");
    }
    std::string bounds = "0";
    if (const std::size_t at = code_.find(kernel.head, kernel.open, {"__launch_bounds__"}); at != nowhere) {
      bounds = plain + "first_of(" + code_.spelled(at + 2, code_.partner(at + 1)) + ')';
    }
    code_.insert_after(kernel.open,
                       "static const char* const tegel_signature [[maybe_unused]] = __PRETTY_FUNCTION__;"
                       "static const char* const tegel_name = __func__;" +
                           plain + "launch(tegel_name, " + bounds + ", [" + captures + "]() mutable {");
    code_.replace(kernel.close, (is_checked_ ? plain + "note_last_brace(); }" : "}") + arguments + "); }");
  }

  /// `nowhere` for a parameter without one, or a pointer to a function or an array.
  std::size_t parameter_name(std::size_t first, std::size_t end) const {
    std::size_t name = nowhere;
    int words = 0;
    for (std::size_t i = outline_.after_attributes(first); i < end && !code_.is_one_of(i, {"=", "["});
         i = outline_.after_attributes(code_.after(i))) {
      if (code_[i] == "(" && code_[i - 1] != "decltype") return nowhere;
      if (!code_.is_name(i) || code_.is_one_of(i, {"const", "volatile", "__restrict__", "__restrict", "typename",
                                                   "struct", "enum", "__grid_constant__"}))
        continue;
      words += code_[i - 1] == "::" && words > 0 ? 0 : 1;
      name = i;
    }
    return words > 1 && !code_.is_one_of(name, {"int", "long", "short", "char", "double", "unsigned"}) ? name : nowhere;
  }

  void translate_calls(const Braces& function, bool is_kernel) {
    const bool is_also_host = code_.find(function.head, function.open, {"__host__"}) != nowhere;
    for (std::size_t i = function.open; i < function.close; ++i) {
      const bool is_member = code_.is_one_of(i - 1, {".", "->"});
      if (code_.is_one_of(i, {"asm", "__asm__", "__asm"})) {
        const std::size_t text = code_.find(i, function.close, {"("}) + 1;
        if (code_[text] != "\"\"") refuse(code_.place(i), "inline PTX (" + std::string(code_[i]) + ')');
      } else if (code_.is_one_of(i, {"printf", "__assert_fail"}) && !is_member) {
        if (code_[i - 1] == "::") code_.erase(i - (code_[i - 2] == "std" ? 2 : 1), i);
        code_.replace(i, plain + (code_[i] == "printf" ? "print" : "fail_assertion"));
      } else if (code_[i] == "clock" && code_[i + 1] == "(" && code_[i + 2] == ")" && !is_member && !is_also_host &&
                 code_[i - 1] != "::") {
        code_.replace(i, "clock64");  // the C library's counts far more slowly than `clockRate` says
      } else if (code_.is_one_of(i, {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"}) && is_kernel) {
        code_.replace(i, code_[i] == "__PRETTY_FUNCTION__" ? "tegel_signature" : "tegel_name");
      } else if (!is_also_host && !is_member &&
                 ((code_[i] == "malloc" && code_[i + 1] == "(") || (code_[i] == "new" && code_[i + 1] != "("))) {
        refuse(code_.place(i), "allocating in a kernel (" + std::string(code_[i]) + ')');
      }
    }
  }

  void translate_variables(const Statement& statement) {
    std::size_t mark = statement.first;
    while (mark < statement.end &&
           !code_.is_one_of(mark, {"__shared__", "__device__", "__constant__", "__managed__", "=", "(", "["})) {
      mark = outline_.after_attributes(code_.after(mark));
    }
    if (!code_[mark].starts_with("__")) return;
    const std::vector<Declarator> variables = outline_.declarators(statement);
    if (const std::size_t shared = code_.find(mark, statement.end, {"__shared__"}); shared != nowhere) {
      if (variables.empty()) refuse(code_.place(shared), "this form of a __shared__ declaration");
      return translate_shared(statement, shared, variables);
    }
    if (statement.within->kind != Braces::Kind::space || code_.find(statement.first, mark + 2, {"extern"}) != nowhere)
      return;
    const bool is_managed = code_.find(mark, statement.end, {"__managed__"}) != nowhere;
    for (const Declarator& variable : variables) {
      const std::string name(code_[variable.name]);
      code_.insert_after(statement.end, "[[maybe_unused]] static const bool tegel_has_" + name + " = " + plain +
                                            "add_variable(\"" + name + "\", " + name +
                                            (is_managed ? ", true);" : ", false);"));
    }
  }

  /// The declaration comes to name types. Each variable is then a reference to its block's copy.
  void translate_shared(const Statement& statement, std::size_t mark, const std::vector<Declarator>& variables) {
    for (std::size_t i = statement.first; i < statement.end;) {
      const std::size_t next = std::max(outline_.after_attributes(i), i);
      if (next > i || code_.is_one_of(i, {"extern", "static"})) code_.erase(i, std::max(next, i + 1));
      i = next > i ? next : code_.after(i);
    }
    code_.replace(mark, "typedef");
    for (const Declarator& variable : variables) {
      const std::string name(code_[variable.name]), type = "tegel_shared_" + std::to_string(variable.name);
      code_.replace(variable.name, type);
      code_.insert_after(statement.end, "struct " + type + "_key;");
      const std::string reference = "[[maybe_unused]] auto& " + name + " = " + plain + "shared<" + type + ", " + type +
                                    "_key>(\"" + name + "\");";
      if (statement.within->function == nullptr) {
        files_shared_.push_back({name, reference, statement.end, statement.within});
      } else {
        code_.insert_after(statement.end, reference);
        capture_by_reference(name, statement.end, statement.within->close);
      }
    }
  }

  /// A lambda needs no capture to reach a __shared__ variable, and `[=]` makes no copy of one.
  void capture_by_reference(const std::string& name, std::size_t first, std::size_t end) {
    for (const Braces& lambda : outline_.braces) {
      if (!lambda.is_lambda || lambda.head < first || lambda.head > end) continue;
      const std::size_t close = code_.partner(lambda.head);
      const bool takes_all = code_[lambda.head + 1] == "&" && code_.is_one_of(lambda.head + 2, {",", "]"});
      if (takes_all || code_.find(lambda.open, lambda.close, {name}) == nowhere ||
          code_.find(lambda.head, lambda.open, {name}) != nowhere)
        continue;
      const bool is_first =
          close == lambda.head + 1 && std::ranges::find(given_captures_, close) == given_captures_.end();
      given_captures_.push_back(close);
      code_.insert_after(close - 1, (is_first ? "&" : ", &") + name);
    }
  }

  /// A __shared__ variable outside any function is declared again in each that uses it.
  void declare_files_shared(const Braces& function) {
    for (const FilesShared& variable : files_shared_) {
      const bool is_visible = variable.end < function.open && function.close <= variable.within->close;
      if (!is_visible || code_.find(function.open, function.close, {variable.name}) == nowhere ||
          code_.find(function.head, function.open, {variable.name}) != nowhere) {
        continue;
      }
      code_.insert_after(function.open, '{' + variable.reference + '{');
      code_.insert_before(function.close, "}}");
      capture_by_reference(variable.name, function.open, function.close);
    }
  }

  struct FilesShared {
    std::string name, reference;
    std::size_t end;
    const Braces* within;
  };

  Code& code_;
  const Outline& outline_;
  bool is_checked_;
  std::vector<FilesShared> files_shared_;
  std::vector<std::size_t> given_captures_;
};

}  // namespace

void translate_cuda(Code& code, const Outline& outline, bool is_checked) {
  Translation(code, outline, is_checked).run();
}

bool needs_lockstep(const Code& code, const Outline& outline) {
  const auto is_volatile = [&](std::size_t i) {
    return code[i] == "volatile" && !code.is_one_of(i - 1, {"asm", "__asm__"});
  };
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (is_volatile(i) && (outline.around(i).is_on_device || outline.around(i).function == nullptr)) return true;
  }
  return false;
}

}  // namespace tegel::cli::rewrite
