#pragma once

#include <optional>

#include "tegel/runtime/check/checker.hpp"

// A report as text and as JSON.
namespace tegel::check {

inline constexpr Index most_resident = 1024;

/// Raised when a field changes its meaning or goes away.
inline constexpr int format_version = 1;

/// `tegel check` names a folder in this variable. Each process of the program keeps its report there, and beside it the
/// findings of the launch in progress. A partial file is one that is being written.
inline constexpr const char* folder_variable = "TEGEL_CHECK_DRIVEN";
inline constexpr const char* unfinished_suffix = ".unfinished";
inline constexpr const char* partial_suffix = ".partial";

std::string to_json(const CheckReport& report);
std::optional<CheckReport> from_json(const std::string& text);

/// SARIF 2.1.0, for editors and code scanning. `version` is Tegel's.
std::string to_sarif(const CheckReport& report, const std::string& version);

/// The closing lines: what was found in how many launches, and whether that was a sample.
std::string summary(const CheckReport& report);

/// "1 thread" or "2 threads".
std::string counted(Index count, const std::string& noun);

/// The text without what a terminal would act on.
std::string printable(std::string text);

}  // namespace tegel::check
