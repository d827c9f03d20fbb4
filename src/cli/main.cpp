#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <map>

#include "cli/commands/command.hpp"
#include "installation.hpp"
#include "process.hpp"

namespace tegel::cli {
namespace {

constexpr std::pair<const char*, Action (*)(CLI::App&)> commands[] = {
    {"run", define_run},       {"check", define_check},   {"profile", define_profile}, {"layout", define_layout},
    {"bundle", define_bundle}, {"puzzle", define_puzzle}, {"devices", define_devices}, {"library", define_library}};

constexpr int wrong_call = 2;

/// Whether a word that looks like an option is really the name of a source file.
bool is_dashed_source(const std::string& word) {
  std::error_code ignored;
  return word.starts_with('-') && (word.ends_with(".cpp") || word.ends_with(".cu")) &&
         fs::is_regular_file(word, ignored);
}

int dispatch(const Words& words) {
  CLI::App app("Builds and runs programs that use the Tegel kernel library.", "tegel");
  app.set_version_flag("--version", std::string("tegel ") + installation::version);
  app.require_subcommand(0, 1);
  std::map<std::string, Action> actions;
  std::string names;
  for (const auto& [name, define] : commands) {
    CLI::App& command = *app.add_subcommand(name);
    actions[name] = define(command);
    if (!command.get_group().empty()) names += (names.empty() ? "" : ", ") + std::string(name);
  }
  if (!words.empty() && !words[0].starts_with('-') && !actions.contains(words[0])) {
    throw Failure("there is no command '" + words[0] + "'; the commands are: " + names);
  }

  const auto dashes = std::find(words.begin(), words.end(), "--");
  Words reversed(std::make_reverse_iterator(dashes), words.rend());  // the order that CLI11 takes
  for (std::string& word : reversed) {
    if (is_dashed_source(word)) word.insert(0, "./");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ExtrasError& error) {
    throw Failure(error.what() + std::string("\nArguments for your program go after --. See --help."));
  } catch (const CLI::ParseError& error) {
    throw Failure(error.what() + std::string("\nSee --help."));
  }

  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_call;
  }
  return actions.at(app.get_subcommands()[0]->get_name())(Words(dashes + (dashes != words.end()), words.end()));
}

}  // namespace
}  // namespace tegel::cli

int main(int argc, char** argv) {
  try {
    const int status = tegel::cli::dispatch({argv + 1, argv + argc});
    tegel::cli::write_stdout("");
    return status;
  } catch (const tegel::cli::Interrupted& interrupted) {
    std::raise(interrupted.signal);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tegel: error: %s\n", error.what());
  }
  return tegel::cli::wrong_call;
}
