#include <algorithm>

#include "cli/installation.hpp"
#include "cli/rewrite/rewrite.hpp"
#include "cli/toolchain.hpp"
#include "job.hpp"
#include "preamble.hpp"

// Builds by the host compiler, or by the script that stands in for it for OpenCL.
//
// A file's preamble is precompiled once for all files that share it. That puts the preamble ahead of the user's macros,
// so it is used only where the preprocessor shows that the code comes out the same.
namespace tegel::cli {
namespace {

/// Whether a macro from -D is meant for Tegel's or the system's headers. Others do not call for a precompiled header
/// of their own.
bool is_for_headers(const std::string& define) {
  const bool is_tegels = define.starts_with("TEGEL_") && !define.starts_with("TEGEL_INSTANCE");
  return is_tegels || define.starts_with('_') || define.starts_with("NDEBUG");
}

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) append(all, part);
  return all;
}

class HostCompilation final : public Compilation {
 public:
  HostCompilation(const Job& job, const fs::path& work)
      : job_(job), work_(work), setup_{.variables = {"TMPDIR=" + work.string()}} {
    command_ = is_for_opencl() ? joined({opencl_launcher(), {"c++"}}) : job.compiler;
    append(command_, joined({{"-std=c++20", "-pthread", "-pipe"}, job.flags}));
    command_.emplace_back("-DTEGEL_LINKS_RUNTIME");
    for (const std::string& define : job.defines) {
      (is_for_headers(define) ? command_ : own_define_flags_).push_back("-D" + define);
      if (!is_for_headers(define)) own_define_lines_ += define_lines(define);
    }
  }

  Words key() const override {
    return is_for_opencl() ? Words{opencl_tools(), cache::file_digest(opencl_compile_script())} : Words{};
  }

  Finished preprocess() override {
    preprocessed_ = start(own_define_flags_, {"-E", "-dI", "-o", work_ / "source.ii"}).finish();
    if (job_.is_plain_cuda && preprocessed_.status == 1) {
      // A file that was named with -o is deleted, and with it all that came before the error.
      rewrite::refuse_uncovered_headers(
          {start(own_define_flags_, {"-E", "-dI", "-w"}).finish().output, library_folder()});
    }
    return preprocessed_;
  }

  Finished compile() override {
    const Preamble preamble =
        is_for_opencl() ? Preamble{} : find_preamble(read_file(work_ / "source.ii"), installation::include_dir());
    if (preamble.header.empty()) return compile(own_define_flags_, "source.ii", [] {});

    const Words key = joined(
        {command_, job_.machine, {preamble.header, cache::digest(preamble.code), content_digest(preamble.files)}});
    if (const std::optional<cache::Entry> precompiled = cache::find(key)) {
      write_file(work_ / "defines.hpp", own_define_lines_);
      const Words through{"-include", precompiled->folder() / "preamble.hpp", "-include", work_ / "defines.hpp"};
      return keeps_meaning(through, preamble) ? compile(through, "trial", [] {})
                                              : compile(own_define_flags_, "source.ii", [] {});
    }
    // Precompiling takes longer than it saves this once, so it goes on beside the compile.
    return compile(own_define_flags_, "source.ii", [&] { precompile(key, preamble); });
  }

  Finished link() override {
    Words command = joined({job_.compiler, {work_ / "source.o", "-pthread", "-o", work_ / "program"}});
    // It takes half the time of the usual linker, which is a twentieth of a small build.
    const auto names_linker = [](const std::string& word) { return word.starts_with("-fuse-ld"); };
    if (find_program("ld.gold") && std::ranges::none_of(command, names_linker)) command.emplace_back("-fuse-ld=gold");
    if (job_.recipe.is_library) command.emplace_back("-shared");
    return Process(joined({command, job_.libraries, job_.link_flags, lockstep_link_flags_}), setup_).finish();
  }

 private:
  bool is_for_opencl() const { return job_.recipe.product == Product::opencl_program; }

  Process start(const Words& before, const Words& action) const {
    return {joined({command_, job_.include_flags, before, {"-x", "c++", job_.path}, action}), setup_};
  }

  /// `preprocessed` names the preprocessor's output under the flags `before`. Calls meanwhile() once the compiler runs.
  template <class F>
  Finished compile(const Words& before, const char* preprocessed, F meanwhile) {
    const bool checks = job_.recipe.is_checked;
    const std::string text = checks || job_.is_plain_cuda ? read_file(work_ / preprocessed) : "";
    const auto attempt = [&](bool with_checks, bool is_first) {
      const Words action{"-c", "-o", work_ / "source.o"};
      const std::optional<Words> rewritten = rewrite_source(text, with_checks);
      Process compiler = rewritten ? Process(joined({command_, *rewritten, action}), setup_) : start(before, action);
      if (is_first) meanwhile();
      Finished finished = compiler.finish();
      if (rewritten) finished.output.insert(0, preprocessed_.output);
      return std::pair(finished, rewritten.has_value());
    };
    auto [finished, was_rewritten] = attempt(checks, true);
    // The checks do not fit every program, such as one that jumps into a loop. Errors read better without them too.
    if (finished.status == 1 && checks && was_rewritten) {
      finished = attempt(false, false).first;
      if (finished.status == 0)
        finished.output += job_.path + ": warning: this file's unset variables and rounds of loops cannot be checked\n";
    }
    if (finished.status == 1 && job_.is_plain_cuda) {
      const rewrite::Code code(text, library_folder());
      rewrite::refuse_uncovered_headers(code);
      rewrite::refuse_uncovered_names(code);
    }
    return finished;
  }

  static fs::path library_folder() { return installation::include_dir() / "tegel/"; }

  /// The arguments that compile the result, unless there is nothing to change.
  std::optional<Words> rewrite_source(const std::string& text, bool with_checks) {
    rewrite::Code code(text, library_folder());
    const rewrite::Outline outline(code);
    Words flags;
    if (with_checks) rewrite::add_checks(code, outline, job_.is_plain_cuda);
    if (job_.is_plain_cuda) rewrite::translate_cuda(code, outline, job_.recipe.is_checked);
    if (job_.is_plain_cuda && !job_.recipe.is_checked && rewrite::needs_lockstep(code, outline)) {
      code.insert_before(0, "static const bool tegel_lockstep = ::tegel::plain::run_in_lockstep();");
      flags = joined({checked_flags(job_.machine[0]), job_.flags});
      lockstep_link_flags_ = split_words(installation::checked_link_flags);
    }
    if (!code.is_changed()) return std::nullopt;
    write_file(work_ / "rewritten", code.text());
    if (is_clang(job_.machine[0])) flags.emplace_back("-Wno-unused-command-line-argument");
    return joined({flags, {"-x", "c++-cpp-output", work_ / "rewritten"}});
  }

  bool keeps_meaning(const Words& through, const Preamble& preamble) const {
    // With this flag g++ takes the macros from the precompiled header, and leaves its code out. clang repeats it.
    const Finished finished = start(through, {"-E", "-fpch-preprocess", "-o", work_ / "trial"}).finish();
    if (finished.status != 0 || finished.output != preprocessed_.output) return false;
    const std::string code = code_in(read_file(work_ / "trial"));
    return code == preamble.rest || code == preamble.code + preamble.rest;
  }

  /// A failure here only costs time: the compile proper reports what is wrong with the code or the cache.
  void precompile(const Words& key, const Preamble& preamble) const try {
    // clang looks for the text again at each use, so it needs a lasting place.
    const cache::Entry text = cache::get(
        {preamble.header}, "", [&](const fs::path& folder) { cache::write(folder / "preamble.hpp", preamble.header); });
    const Words command = joined({command_, job_.include_flags, {"-x", "c++-header", text.folder() / "preamble.hpp"}});
    const Finished alone = Process(joined({command, {"-E", "-o", work_ / "trial"}}), setup_).finish();
    if (alone.status != 0 || code_in(read_file(work_ / "trial")) != preamble.code) return;
    cache::get(key, "Tegel's headers", [&](const fs::path& folder) {
      Words rest{"-o", folder / "preamble.hpp.gch"};
      if (is_clang(job_.machine[0])) append(rest, {"-Xclang", "-fno-pch-timestamp", "-fpch-instantiate-templates"});
      const Finished finished = Process(joined({command, rest}), setup_).finish();
      if (finished.status != 0) throw cache::Error(finished.output);
    });
  } catch (const cache::Error&) {
    return;
  }

  const Job& job_;
  fs::path work_;
  Process::Setup setup_;
  /// What the source and its precompiled header must agree on.
  Words command_;
  Words own_define_flags_, lockstep_link_flags_;
  std::string own_define_lines_;
  Finished preprocessed_{};
};

}  // namespace

std::unique_ptr<Compilation> host_compilation(const Job& job, const fs::path& work) {
  return std::make_unique<HostCompilation>(job, work);
}

}  // namespace tegel::cli
