#pragma once

#include <tegel/check.hpp>
#include <tegel/export.hpp>
#include <tegel/testing.hpp>

#include "pin.hpp"

namespace pin {

static_assert(Tolerance{}.relative == 0 && Tolerance{}.absolute == 0);

inline void checking(Queue& q, Span<const float> found, const std::vector<double>& expected) {
  [[maybe_unused]] const CheckOptions reordered{.schedules = 3, .seed = 1};
  const CheckOptions options{
      .resident = 8, .steps = 9, .sample = 2, .profile = true, .list_waits = true, .skip_wait = ""};
  const auto work = [] {};
  // Their bodies compile only in a checked build.
  static_assert(same<decltype(run_checked(work)), CheckReport> &&
                same<decltype(run_checked(work, options)), CheckReport>);
  static_assert(same<decltype(runs_clean(work, options)), testing::AssertionResult>);
  is<testing::AssertionResult>(matches(q, found, expected), matches(q, found, expected, {.relative = 1e-6}));

  const Comparison comparison = compare(q, found, found, {.relative = 1e-6, .absolute = 1e-9});
  is<Index>(comparison.differing);
  is<std::string>(comparison.text);
  if (!compare(q, found, expected)) print(comparison);
}

inline void reports(const CheckReport& report) {
  is<Index>(report.errors(), report.launches, report.blocks, report.checked_blocks);
  is<Index>(report.accesses, report.shadow_bytes);
  is<std::vector<std::string>>(report.waits);

  const Finding& finding = report.findings.at(0);
  is<std::string>(to_string(report), to_string(finding), finding.kind, finding.message, finding.kernel, finding.tensor);
  is<bool>(finding.is_error);
  is<std::vector<std::string>>(finding.notes);
  is<Index>(finding.coordinate.at(0), finding.count, finding.threads);
  const Finding::Party& party = finding.parties.at(0);
  is<std::string>(party.file, party.action);
  is<int>(party.line);
  is<std::array<Index, 3>>(party.thread, party.block);

  const LineInstructions& chosen = report.instructions.at(0);
  is<std::string>(chosen.file, chosen.call, chosen.instructions, chosen.reason);
  is<int>(chosen.line);

  const LineProfile& line = report.profile.at(0);
  const LineProfile::Request& worst = line.worst;
  is<std::string>(line.file, line.tensor, line.operation);
  is<bool>(line.is_shared);
  is<Index>(line.requests, line.cost, line.ideal, worst.offsets.at(31));
  is<int>(line.line, worst.bytes, worst.cost, worst.ideal, worst.phase_lanes, worst.ways);
}

}  // namespace pin

inline int exported(tegel::Queue& /*q*/, tegel::Span<const float> /*in*/, tegel::AnyTensor<float> /*out*/,
                    tegel::Dims /*axes*/, double /*alpha*/, std::optional<int> /*seed*/) {
  return 0;
}
TEGEL_EXPORT(exported, in, out, axes, alpha = 0.5, seed = std::nullopt);

template <tegel::Index Size>
void exported_template(tegel::Queue& /*q*/, tegel::TensorLike auto /*out*/, tegel::Const<Size> /*size*/) {}
TEGEL_EXPORT(exported_template, mutable out, constexpr size = 128);

template <class T, int Size>
TEGEL_FN void exported_kernel(tegel::Thread /*t*/, tegel::Span<T> /*out*/) {}
TEGEL_EXPORT_KERNEL(exported_kernel, mutable out, typename out, constexpr size = 128);
