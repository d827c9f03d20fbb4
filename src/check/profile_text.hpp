#pragma once

#include "tegel/runtime/check/checker.hpp"

// A profile, for people.
namespace tegel::check {

void sort_by_line(std::vector<LineProfile>& profile);

/// Cost over ideal; 1 where nothing is wasted.
double waste_of(const LineProfile& line);

/// "32-way conflict" or "8.0 times the sectors needed"; empty where nothing is wasted.
std::string verdict_of(const LineProfile& line);

std::string profile_table(const CheckReport& report);

}  // namespace tegel::check
