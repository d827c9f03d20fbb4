#include "build.hpp"

#include <cstdio>

#include "diagnostics.hpp"
#include "includes.hpp"
#include "cli/installation.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {
namespace {

/// The path, spelled so that no compiler takes it for an option, a response file or a place in the sysroot.
std::string as_operand(const std::string& path) { return path.find_first_of("-@=$") == 0 ? "./" + path : path; }

/// One way to call the compilers.
class Job {
 public:
  Job(const Source& source, const Recipe& recipe)
      : recipe_(recipe), path_(as_operand(source.path)), compiler_(host_compiler()) {
    read_source(source.path);
    if (recipe.product == Product::opencl_program) {
      launcher_ = opencl_launcher();
    } else if (recipe.product != Product::host_program) {
      const std::optional<fs::path> nvcc = find_nvcc();
      if (!nvcc) throw Failure("nvcc was not found; put the CUDA toolkit's bin folder on the PATH, or set CUDACXX");
      nvcc_ = *nvcc;
    }

    for (const std::string& folder : source.include_dirs) include_dirs_.push_back(as_operand(folder));
    include_dirs_.emplace_back(installation::include_dir());
    flags_ = {recipe.debug ? "-O0" : "-O3", "-march=native", "-fno-trapping-math", "-Wdouble-promotion", "-Wno-psabi"};
    if (recipe.debug) flags_.emplace_back("-g");
    for (const std::string& folder : include_dirs_) flags_.push_back("-I" + folder);
    for (const std::string& define : source.defines) {
      // tegel.hpp hides one-letter macros from its templates. As flags they would get past it: nvcc includes headers
      // before the source, and has its own output preprocessed a second time.
      if (!nvcc_.empty() && (define.size() == 1 || define[1] == '=')) {
        prelude_ += "#define " + define.substr(0, 1) + ' ' + (define.size() == 1 ? "1" : define.substr(2)) + '\n';
      } else {
        flags_.push_back("-D" + define);
      }
    }
    if (recipe.is_library) {
      append(flags_, {"-fPIC", "-fvisibility=hidden"});
      link_flags_ = {"-Wl,--exclude-libs,ALL", "-Wl,-z,defs"};
    }
    append(flags_, recipe.flags);

    if (recipe.product == Product::device_code) return;
    libraries_ = recipe.libraries;
    append(libraries_, installation::link_files());
    for (const std::string& library : libraries_) {
      if (!fs::exists(library)) throw Failure("the library '" + library + "' is missing; build Tegel again");
      if (!library.ends_with(".a") && !library.starts_with("/usr/lib") && !library.starts_with("/lib")) {
        append(link_flags_, {"-Xlinker", "-rpath", "-Xlinker", fs::path(library).parent_path()});
      }
    }
  }

  Words key() const {
    Words key{installation::version, fs::current_path(), path_, prelude_, compiler_identity(compiler_), cpu_identity()};
    key.push_back(std::to_string(static_cast<int>(recipe_.product)));
    if (!nvcc_.empty()) key.push_back(compiler_identity({nvcc_}));
    if (!launcher_.empty()) key.push_back(opencl_tools());
    for (const Words& part : {compiler_, flags_, libraries_, recipe_.architectures, recipe_.compile_flags})
      append(key, part);
    for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
                             "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
      key.push_back(environment(name));
    }
    return key;
  }

  Words products() const {
    return recipe_.product == Product::device_code ? Words{"log", "source.ptx", "report"} : Words{"log", "program"};
  }

  /// Leaves the products in `work`, and returns the files that they depend on.
  Paths run(const fs::path& work) const {
    const Finished finished = nvcc_.empty() ? run_host_compiler(work) : run_nvcc(work);
    std::string log, report;
    for (const std::string_view line : split_lines(finished.output)) {
      const bool is_report = line.starts_with("ptxas info") || line.ends_with("bytes spill loads");
      (is_report ? report : log) += std::string(line) + '\n';
    }
    log = with_dyn_named(without_harmless_promotions(log));
    if (finished.status != 0) {
      log += note_on_ambiguous_kernel(log);
      std::fwrite(log.data(), 1, log.size(), stderr);
      throw Failure("cannot build '" + path_ + "'");
    }
    write_file(work / "log", log);
    write_file(work / "report", report);

    Paths inputs{path_};
    for (const fs::directory_entry& file : fs::directory_iterator(work)) {
      if (file.path().extension() == ".ii") add_included(inputs, read_file(file));
    }
    std::erase_if(inputs, [&](const std::string& input) { return input.starts_with(work.string()); });
    add_searched(inputs, include_dirs_);
    inputs.insert(libraries_.begin(), libraries_.end());
    // A change to this program may change how it calls the compilers.
    inputs.insert("/proc/self/exe");
    if (!launcher_.empty()) inputs.insert(opencl_compile_script());
    return inputs;
  }

 private:
  Finished run_host_compiler(const fs::path& work) const {
    const auto call = [&](const Words& rest) {
      Words command = launcher_;
      append(command, launcher_.empty() ? compiler_ : Words{"c++"});
      for (const Words& part : {{"-std=c++20"}, flags_, recipe_.compile_flags, {"-x", "c++", path_}, rest})
        append(command, part);
      return capture(command, {"TMPDIR=" + work.string()});
    };
    Words link{"-x", "none", "-pthread", "-o", work / "program"};
    if (recipe_.is_library) link.emplace_back("-shared");
    append(link, libraries_);
    append(link, link_flags_);
    append(link, recipe_.link_flags);
    const bool has_two_steps = !recipe_.compile_flags.empty() || !launcher_.empty();
    Finished compiled = call(has_two_steps ? Words{"-pthread", "-c", "-o", work / "source.o"} : link);
    if (has_two_steps && compiled.status == 0) {
      Words command = compiler_;
      command.push_back(work / "source.o");
      append(command, link);
      if (Finished linked = capture(command, {"TMPDIR=" + work.string()}); linked.status != 0) return linked;
    }
    if (compiled.status != 0) return compiled;
    Finished listed = call({"-pthread", "-E", "-o", work / "source.ii"});
    return listed.status != 0 ? listed : compiled;
  }

  // nvcc splits its arguments at commas and hands them to a shell. So it sees only plain names inside `work`: a copy of
  // the source that knows its own path, links to the libraries, and a response file that the host compiler reads.
  Finished run_nvcc(const fs::path& work) const {
    write_file(work / "source.cu", prelude_ + "#line 1 " + c_literal(path_) + '\n' + read_source(path_));
    const fs::path folder = fs::path(path_).parent_path();
    Words host_flags{"-iquote", folder.empty() ? "." : folder};
    append(host_flags, flags_);
    append(host_flags, link_flags_);
    std::string response;
    for (const std::string& flag : host_flags) {
      for (const char c : flag) response += {'\\', c};
      response += '\n';
    }
    write_file(work / "host.flags", response);

    Words command{nvcc_, "-std=c++20", "--extended-lambda"};
    // Where a kernel calls a host function, nvcc would only warn, and drop the code around the call.
    command.emplace_back("--diag-error=20011,20013,20014,20015");
    append(command, {"-ccbin", compiler_for_nvcc(), "-Xcompiler", "@" + (work / "host.flags").string()});
    append(command, {"--keep", "--keep-dir", work, "-o", work / "program", work / "source.cu"});
    for (const std::string& arch : recipe_.architectures) {
      // With PTX on board, a program runs on later GPUs too.
      const std::string ptx = "compute_" + arch.substr(3);
      const bool program = recipe_.product == Product::cuda_program;
      command.push_back("-gencode=arch=" + ptx + ",code=" + (program ? '[' + arch + ',' + ptx + ']' : arch));
    }
    if (recipe_.debug) command.emplace_back("-G");
    if (recipe_.is_library) command.emplace_back("--shared");
    if (recipe_.product == Product::device_code) append(command, {"--cubin", "--resource-usage"});
    for (std::size_t i = 0; i < libraries_.size(); ++i) {
      const fs::path link = work / ("library" + std::to_string(i) + (libraries_[i].ends_with(".a") ? ".a" : ".so"));
      fs::create_symlink(libraries_[i], link);
      command.push_back(link);
    }
    Finished finished = capture(command, {"TMPDIR=" + work.string()});
    const std::string copy = '"' + (work / "source.cu").string() + '"';
    if (const std::size_t at = finished.output.rfind(copy); at != std::string::npos) {
      finished.output.replace(at + 1, copy.size() - 2, path_);
    }
    return finished;
  }

  /// The compiler itself, without a launcher before it or options after it.
  std::string compiler_for_nvcc() const {
    std::string name;
    for (const std::string& word : compiler_) {
      if (word.starts_with('-')) break;
      name = word;
    }
    if (!is_plain(name)) throw Failure("nvcc cannot call '" + name + "'; set CXX to a path without special characters");
    return name;
  }

  const Recipe& recipe_;
  std::string path_, prelude_;
  Words launcher_, compiler_, include_dirs_, flags_, libraries_, link_flags_;
  fs::path nvcc_;
};

}  // namespace

Build::Build(const Source& source, const Recipe& recipe) {
  const Job job(source, recipe);
  entry_ = std::make_unique<CacheEntry>(job.key());
  if (!entry_->is_current(job.products())) {
    const ScratchFolder work;
    entry_->store(work.path(), job.products(), job.run(work.path()));
  }
  const std::string warnings = recipe.prints_log ? log() : "";
  std::fwrite(warnings.data(), 1, warnings.size(), stderr);
}

}  // namespace tegel::cli
