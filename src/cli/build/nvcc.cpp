#include <algorithm>
#include <deque>

#include "cli/toolchain.hpp"
#include "host_side.hpp"

// Builds by nvcc, which has no way to stop after it has preprocessed a file for the host and for each GPU. So it is
// asked for its steps (--dryrun), and they are run from here. That also lets the host's side and each GPU's be read at
// the same time, and the host's side be left to the host compiler.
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
    for (const Words& steps : {device_front_ends_, host_front_ends_, device_steps_, host_steps_}) append(key, steps);
    return key;
  }

  Finished preprocess() override {
    write_inputs();
    Finished plan = Process(command(), setup_).finish();
    if (plan.status != 0) return plan;
    read_plan(plan.output);
    Running preprocessors = start(preprocessors_);
    if (job_.recipe.product == Product::cuda_program && !job_.recipe.debug) {
      host_side_.emplace(job_, work_, cuda_includes_, architectures_);
      if (!host_side_->preprocess()) host_side_.reset();
    }
    finish(preprocessors);
    return outcome();
  }

  Finished compile() override {
    Running front_ends = start(device_front_ends_);
    if (host_side_ && !host_side_->compile()) host_side_.reset();
    Running host_front_ends = start(host_side_ ? Words{} : host_front_ends_);
    finish(host_front_ends);
    finish(front_ends);
    run_in_turn(device_steps_);
    if (host_side_ && so_far_.status == 0) {
      if (host_side_->link(work_ / "source.fatbin", any_ptx())) {
        so_far_.output += host_side_->warnings();
        return outcome();
      }
      run_in_turn(host_front_ends_);
    }
    run_in_turn(host_steps_);
    return outcome();
  }

  Finished link() override { return {}; }

 private:
  using Running = std::deque<Process>;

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
        if (step.starts_with("INCLUDES=")) cuda_includes_ = split_words(step.substr(end + 1));
      } else if (step.find(" --module_id_file_name ") != step.npos) {
        add_front_end(step);
      } else if (step.find(" -E ") != step.npos) {
        preprocessors_.push_back(step);
        constexpr std::string_view list = "-D__CUDA_ARCH_LIST__=";
        for (const std::string& word : split_words(step)) {
          if (word.starts_with(list)) architectures_ = word.substr(list.size());
        }
      } else if (!step.starts_with("rm ")) {
        const bool has_fatbin = !device_steps_.empty() && device_steps_.back().starts_with("fatbinary ");
        (has_fatbin ? host_steps_ : device_steps_).push_back(step);
      }
    }
  }

  /// The front ends name a file's static and anonymous kernels after an identifier that the first of them makes up.
  /// Given one, none need wait for another. Any will do, since a build has only one file.
  void add_front_end(std::string step) {
    constexpr std::string_view option = " --gen_module_id_file";
    if (const std::size_t at = step.find(option); at != step.npos) step.erase(at, option.size());
    write_file(work_ / "source.module_id", "_00000000_9_source_cu_00000000");
    (step.starts_with("cudafe++ ") ? host_front_ends_ : device_front_ends_).push_back(std::move(step));
  }

  /// Starts nothing once a step has failed.
  Running start(const Words& steps) const {
    Running running;
    if (so_far_.status != 0) return running;
    for (const std::string& step : steps) running.emplace_back(Words{"/bin/sh", "-c", "exec " + step}, setup_);
    return running;
  }

  void run_in_turn(const Words& steps) {
    for (const std::string& step : steps) {
      Running running = start({step});
      finish(running);
    }
  }

  /// Every GPU's has the same kernels.
  std::string any_ptx() const {
    for (const fs::path& file : fs::directory_iterator(work_)) {
      if (file.extension() == ".ptx") return read_file(file);
    }
    return "";
  }

  void finish(Running& running) {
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
  Words preprocessors_, device_front_ends_, host_front_ends_, device_steps_, host_steps_;
  Words cuda_includes_;
  std::string architectures_;
  std::optional<HostSide> host_side_;
  Finished so_far_{};
};

}  // namespace

std::unique_ptr<Compilation> nvcc_compilation(const Job& job, const fs::path& work) {
  return std::make_unique<NvccCompilation>(job, work);
}

}  // namespace tegel::cli
