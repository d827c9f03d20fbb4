#include "build.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <cstring>

#include "cache/progress.hpp"
#include "cli/installation.hpp"
#include "diagnostics.hpp"
#include "job.hpp"
#include "lambdas.hpp"

namespace tegel::cli {
namespace {

/// An input was written while the compiler ran, so the products may not be those of their key.
struct Edited {};

/// Changes when any of the files is written or replaced.
std::string stamp_of(const Paths& files) {
  std::string stamp;
  for (const std::string& file : files) {
    struct stat status {};
    stat(file.c_str(), &status);
    const long long fields[] = {static_cast<long long>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
                                status.st_ctim.tv_nsec};
    stamp.append(reinterpret_cast<const char*>(fields), sizeof fields);
  }
  return stamp;
}

/// Without the name of the scratch folder, which is another each time.
std::string digest_without(const std::string& work, std::string_view text) {
  std::string pieces;
  for (std::size_t at = 0; (at = text.find(work)) != text.npos; text.remove_prefix(at + work.size())) {
    pieces += cache::digest(text.substr(0, at));
  }
  return cache::digest(pieces + cache::digest(text));
}

struct Messages {
  std::string log, ptxas_report;
};

/// Throws Failure after a step that failed.
Messages messages_of(const Finished& step, const Job& job) {
  Messages messages;
  for (const std::string_view line : split_lines(step.output)) {
    const bool is_report = line.starts_with("ptxas info") || line.ends_with("bytes spill loads");
    (is_report ? messages.ptxas_report : messages.log) += std::string(line) + '\n';
  }
  std::string& log = messages.log;
  log = with_dyn_named(without_harmless_promotions(log));
  if (step.status == 0) return messages;
  if (!cache::is_logging()) log = with_refusal_first(log, installation::include_dir());
  log = note_on_ambiguous_kernel(log) + log;
  std::fwrite(log.data(), 1, log.size(), stderr);
  const bool was_killed = step.status > 128 && step.status < 128 + 32;
  throw Failure("cannot build '" + job.path + "'" +
                (was_killed ? std::string(": the compiler was stopped (") + strsignal(step.status - 128) + ')' : ""));
}

std::string description_of(const Job& job) {
  std::string targets = job.recipe.product == Product::opencl_program ? " for OpenCL" : "";
  for (const std::string& arch : job.recipe.architectures) targets += (targets.empty() ? " for " : ", ") + arch;
  return job.path + targets;
}

/// nvcc does not mark its own headers as the system's.
void keep_users_files(Paths& files, const fs::path& work) {
  Words others{work, installation::include_dir() / "tegel/"};
  for (const fs::path file : files) {
    if (file.filename() == "cuda_runtime.h") others.push_back(file.parent_path() / "");
  }
  for (const std::string& folder : others) {
    std::erase_if(files, [&](const std::string& file) { return file.starts_with(folder); });
  }
}

cache::Entry find_or_build(const Job& job, Paths& inputs, Paths& sources) {
  const ScratchFolder scratch;
  const fs::path& work = scratch.path();
  const Product product = job.recipe.product;
  const bool by_nvcc = product == Product::cuda_program || product == Product::device_code;
  const auto compilation = by_nvcc ? nvcc_compilation(job, work) : host_compilation(job, work);
  messages_of(compilation->preprocess(), job);

  Paths outputs;
  for (const fs::path& file : fs::directory_iterator(work)) {
    if (file.extension() == ".ii") outputs.insert(file);
  }
  Words key{fs::current_path(), job.path, std::to_string(static_cast<int>(product))};
  for (const Words& part : {job.compiler, job.machine, job.flags, job.include_flags, job.defines, job.libraries,
                            job.link_flags, compilation->key()}) {
    key.push_back(std::to_string(part.size()));
    for (const std::string& word : part) key.push_back(digest_without(work, word));
  }
  // A change to this program may change how it calls the compilers.
  inputs = {job.path, "/proc/self/exe"};
  sources.clear();
  inputs.insert(job.libraries.begin(), job.libraries.end());
  for (const std::string& output : outputs) {
    const std::string text = read_file(output);
    key.push_back(digest_without(work, text));
    inputs.merge(entered_files(text));
    sources.merge(entered_files(text, false));
  }
  keep_users_files(sources, work);
  sources.insert(job.path);
  std::erase_if(inputs, [&](const std::string& input) { return input.starts_with(work.string()); });
  const std::string stamp = stamp_of(inputs);
  // The preprocessor drops comments and blanks, which warnings quote and debug information counts.
  key.push_back(content_digest(inputs));

  return cache::get(key, description_of(job), [&](const fs::path& folder) {
    const Finished compiled = compilation->compile();
    if (stamp_of(inputs) != stamp) throw Edited{};
    Messages messages = messages_of(compiled, job);
    if (product == Product::device_code) {
      cache::copy(work / "source.ptx", folder / "source.ptx");
      cache::write(folder / "report", messages.ptxas_report);
    } else {
      messages.log += messages_of(compilation->link(), job).log;
      cache::copy(work / "program", folder / "program");
    }
    if (!by_nvcc) messages.log += warnings_on_lambdas(sources);
    cache::write(folder / "log", messages.log);
  });
}

}  // namespace

Build::Build(const Source& source, const Recipe& recipe) {
  const Job job(source, recipe);
  for (int attempt = 1; !entry_; ++attempt) {
    try {
      entry_ = find_or_build(job, inputs_, sources_);
    } catch (const Edited&) {
      if (attempt == 5) throw Failure("cannot build '" + job.path + "': it or a header changes during every attempt");
    }
  }
  const std::string warnings = recipe.prints_log ? log() : "";
  std::fwrite(warnings.data(), 1, warnings.size(), stderr);
}

}  // namespace tegel::cli
