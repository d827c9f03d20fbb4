#include "command.hpp"

#include <cctype>

namespace tegel::cli {
namespace {

bool is_architecture(const std::string& name) {
  if (!name.starts_with("sm_")) return false;
  const std::string number = name.substr(3, name.size() - 3 - (name.ends_with('a') || name.ends_with('f')));
  return (number.size() == 2 || number.size() == 3) && number.find_first_not_of("0123456789") == number.npos &&
         number[0] != '0' && std::stoi(number) >= 75;
}

}  // namespace

void add_source_options(CLI::App& command, Source& source) {
  command.add_option("FILE", source.path, "A C++ source file with a main function")->type_name("");
  command.add_option("-D", source.defines, "Define a macro")->type_name("NAME[=VALUE]")->allow_extra_args(false);
  command.add_option("-I", source.include_dirs, "Look for headers here too")->type_name("DIR")->allow_extra_args(false);
  command.add_option("--arch", source.arch, "The GPU to compile for, as in sm_80 or sm_90a")->type_name("ARCH");
}

void finish_source(Source& source, Words& arguments) {
  if (source.path.empty()) {
    if (arguments.empty()) throw Failure("no FILE was given; see --help");
    source.path = arguments.front();
    arguments.erase(arguments.begin());
  }
  if (!source.arch.empty() && !is_architecture(source.arch)) {
    throw Failure("--arch is '" + source.arch + "'; give sm_75 or later, as in sm_80 or sm_90a");
  }
  for (const std::string& define : source.defines) {
    if (define.empty() || (std::isalpha(static_cast<unsigned char>(define[0])) == 0 && define[0] != '_')) {
      throw Failure("-D is '" + define + "'; give NAME or NAME=VALUE");
    }
  }
  for (const std::string& folder : source.include_dirs) {
    if (folder.empty()) throw Failure("-I is empty; give a folder");
  }
}

Words debugger_command(const std::string& text) {
  if (text.empty()) return {};
  Words command = find_program(text) ? Words{text} : split_words(text);
  if (command.empty() || !find_program(command[0])) {
    throw Failure("the debugger '" + (command.empty() ? text : command[0]) + "' was not found on the PATH");
  }
  const std::string name = fs::path(command[0]).filename();
  if (name.find("gdb") != name.npos) command.emplace_back("--args");
  if (name.find("lldb") != name.npos) command.emplace_back("--");
  return command;
}

}  // namespace tegel::cli
