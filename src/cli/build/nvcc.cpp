#include <algorithm>
#include <deque>

#include "cli/toolchain.hpp"
#include "job.hpp"

// Builds by nvcc, which has no way to stop after it has preprocessed a file for the host and for each GPU. So it is
// asked for its steps (--dryrun), and they are run from here. That also lets the host's side and each GPU's be read at
// the same time.
namespace tegel::cli {
namespace {

/// The compiler itself, without a launcher before it or options after it.
std::string compiler_for_nvcc(const Words& compiler) {
  std::string name;
  for (const std::string& word : compiler) {
    if (word.starts_with('-')) break;
    name = word;
  }
  if (!is_plain(name)) throw Failure("nvcc cannot call '" + name + "'; set CXX to a path without special characters");
  return name;
}

class NvccCompilation final : public Compilation {
 public:
  NvccCompilation(const Job& job, const fs::path& work)
      : job_(job), work_(work), setup_{.variables = {"TMPDIR=" + work.string()}} {
    const std::optional<fs::path> nvcc = find_nvcc();
    if (!nvcc) throw Failure("nvcc was not found; put the CUDA toolkit's bin folder on the PATH, or set CUDACXX");
    nvcc_ = *nvcc;
  }

  Words key() const override {
    Words key{compiler_identity({nvcc_})};
    append(key, preprocessors_);
    append(key, front_ends_);
    append(key, later_steps_);
    return key;
  }

  Finished preprocess() override {
    write_inputs();
    Finished plan = Process(command(), setup_).finish();
    if (plan.status != 0) return plan;
    read_plan(plan.output);
    run_together(preprocessors_);
    return outcome();
  }

  Finished compile() override {
    run_together(front_ends_);
    for (const std::string& step : later_steps_) run_together({step});
    return outcome();
  }

  Finished link() override { return {}; }

 private:
  // nvcc splits its arguments at commas and hands them to a shell. So it sees only plain names inside `work`: a copy of
  // the source that knows its own path, links to the libraries, and a response file that the host compiler reads.
  void write_inputs() const {
    const fs::path folder = fs::path(job_.path).parent_path();
    Words flags{"-iquote", folder.empty() ? "." : folder};
    for (const Words& part : {job_.flags, job_.include_flags, job_.link_flags}) append(flags, part);
    std::string prelude;
    for (const std::string& define : job_.defines) {
      // tegel.hpp hides one-letter macros from its templates. As flags they would get past it: nvcc includes headers
      // before the source, and has its own output preprocessed a second time.
      if (define.size() == 1 || define[1] == '=') {
        prelude += define_lines(define);
      } else {
        flags.push_back("-D" + define);
      }
    }
    write_file(work_ / "source.cu", prelude + "#line 1 " + c_literal(job_.path) + '\n' + read_source(job_.path));
    std::string response;
    for (const std::string& flag : flags) {
      for (const char c : flag) response += {'\\', c};
      response += '\n';
    }
    write_file(work_ / "host.flags", response);
    for (std::size_t i = 0; i < job_.libraries.size(); ++i) fs::create_symlink(job_.libraries[i], library_link(i));
  }

  fs::path library_link(std::size_t i) const {
    return work_ / ("library" + std::to_string(i) + (job_.libraries[i].ends_with(".a") ? ".a" : ".so"));
  }

  Words command() const {
    const Recipe& recipe = job_.recipe;
    Words command{nvcc_, "--dryrun", "-std=c++20", "--extended-lambda"};
    // Where a kernel calls a host function, nvcc would only warn, and drop the code around the call.
    command.emplace_back("--diag-error=20011,20013,20014,20015");
    append(command, {"-ccbin", compiler_for_nvcc(job_.compiler), "-Xcompiler", "@" + (work_ / "host.flags").string()});
    append(command, {"--keep", "--keep-dir", work_, "-o", work_ / "program", work_ / "source.cu"});
    for (const std::string& arch : recipe.architectures) {
      // With PTX on board, a program runs on later GPUs too.
      const std::string ptx = "compute_" + arch.substr(3);
      const bool program = recipe.product == Product::cuda_program;
      command.push_back("-gencode=arch=" + ptx + ",code=" + (program ? '[' + arch + ',' + ptx + ']' : arch));
    }
    if (recipe.debug) command.emplace_back("-G");
    if (recipe.is_library) command.emplace_back("--shared");
    if (recipe.product == Product::device_code) append(command, {"--cubin", "--resource-usage"});
    for (std::size_t i = 0; i < job_.libraries.size(); ++i) command.push_back(library_link(i));
    return command;
  }

  /// Each line is "#$ NAME=VALUE", "#$ COMMAND" for a shell, or a warning.
  void read_plan(const std::string& plan) {
    for (const std::string_view line : split_lines(plan)) {
      if (!line.starts_with("#$ ")) {
        (so_far_.output += line) += '\n';
        continue;
      }
      const std::string step(line.substr(3));
      if (const std::size_t end = step.find_first_of("= \"/"); end != step.npos && step[end] == '=') {
        std::erase_if(setup_.variables,
                      [&](const std::string& old) { return old.starts_with(step.substr(0, end + 1)); });
        setup_.variables.push_back(step);
      } else if (step.find(" --module_id_file_name ") != step.npos) {
        add_front_end(step);
      } else if (!step.starts_with("rm ")) {
        (step.find(" -E ") != step.npos ? preprocessors_ : later_steps_).push_back(step);
      }
    }
  }

  /// The front ends name a file's static and anonymous kernels after an identifier that the first of them makes up.
  /// Given one, none need wait for another. Any will do, since a build has only one file.
  void add_front_end(std::string step) {
    constexpr std::string_view option = " --gen_module_id_file";
    if (const std::size_t at = step.find(option); at != step.npos) step.erase(at, option.size());
    write_file(work_ / "source.module_id", "_00000000_9_source_cu_00000000");
    front_ends_.push_back(std::move(step));
  }

  /// Does nothing once a step has failed.
  void run_together(const Words& steps) {
    if (so_far_.status != 0) return;
    std::deque<Process> running;
    for (const std::string& step : steps) running.emplace_back(Words{"/bin/sh", "-c", "exec " + step}, setup_);
    for (Process& process : running) {
      const Finished finished = process.finish();
      if (so_far_.status != 0) continue;
      so_far_.status = finished.status;
      if (so_far_.output.find(finished.output) == std::string::npos) so_far_.output += finished.output;
    }
  }

  Finished outcome() const {
    Finished finished = so_far_;
    const std::string copy = '"' + (work_ / "source.cu").string() + '"';
    if (const std::size_t at = finished.output.rfind(copy); at != std::string::npos) {
      finished.output.replace(at + 1, copy.size() - 2, job_.path);
    }
    return finished;
  }

  const Job& job_;
  fs::path work_, nvcc_;
  Process::Setup setup_;
  Words preprocessors_, front_ends_, later_steps_;
  Finished so_far_{};
};

}  // namespace

std::unique_ptr<Compilation> nvcc_compilation(const Job& job, const fs::path& work) {
  return std::make_unique<NvccCompilation>(job, work);
}

}  // namespace tegel::cli
