#include "petsc/runtime/summary.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <utility>
#include <vector>

#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/view.hpp"

namespace mxp::petsc {
namespace {

/// A map that keeps the order in which its keys came.
template <class Value>
struct InOrder {
  Value& operator[](const std::string& key) {
    const auto found = std::ranges::find(entries, key, &std::pair<std::string, Value>::first);
    return found != entries.end() ? found->second : entries.emplace_back(key, Value{}).second;
  }

  std::vector<std::pair<std::string, Value>> entries;
};

/// Of all objects with one type and prefix.
struct Tally {
  struct Time {
    Size calls = 0;
    double seconds = 0;
  };

  std::array<Time, 3> times;  ///< for each Activity
  Size iterations = 0, failures = 0;
  InOrder<Size> places, fallbacks;
};

/// Empty unless the user has asked for it.
std::optional<InOrder<Tally>> tallies;

std::string title_of(PetscObject owner) {
  std::string title = text(owner->class_name, ' ', owner->type_name);
  if (owner->classid == KSP_CLASSID) title += text(" with ", object(reinterpret_cast<KSP>(owner)->pc)->type_name);
  return owner->prefix && *owner->prefix ? text(title, " (-", owner->prefix, ")") : title;
}

void enter_report(Tally& tally, const Report& report) {
  if (report.lines.empty()) return;
  std::string place = report.lines.front();
  for (const char* key : {"format", "level.0.format"}) {
    const auto format = report.properties.find(key);
    if (format != report.properties.end()) place = text(format->second, " on ", place);
  }
  ++tally.places[place];
  for (const std::string& fallback : report.fallbacks) ++tally.fallbacks[fallback];
}

std::string line_of(const Tally& tally) {
  std::string line;
  const auto add = [&](const auto&... parts) { line += text(line.empty() ? "" : "; ", parts...); };
  const char* const activities[] = {"set-ups", "solves", "applications"};
  for (std::size_t k = 0; k < tally.times.size(); ++k) {
    const auto [calls, seconds] = tally.times[k];
    if (calls > 0) add(activities[k], ' ', calls, ", in ", std::setprecision(3), seconds, " s");
  }
  if (tally.iterations > 0) add("iterations ", tally.iterations);
  if (tally.failures > 0) add("not converged ", tally.failures);
  for (const auto* counts : {&tally.places, &tally.fallbacks}) {
    for (const auto& [what, count] : counts->entries) add(count, " x ", what);
  }
  return line;
}

void print_summary() {
  if (!tallies) return;
  const InOrder<Tally> all = *std::exchange(tallies, std::nullopt);
  call(PetscPrintf(PETSC_COMM_WORLD, "petsc-mxp summary, of rank 0:%s\n",
                   all.entries.empty() ? " none of the plugin's solvers ran" : ""));
  for (const auto& [title, tally] : all.entries) {
    call(PetscPrintf(PETSC_COMM_WORLD, "  %s: %s\n", title.c_str(), line_of(tally).c_str()));
  }
}

}  // namespace

void register_summary() {
  PetscBool is_wanted = PETSC_FALSE;
  call(PetscOptionsGetBool(nullptr, nullptr, "-mxp_summary", &is_wanted, nullptr));
  if (is_wanted) request_summary();
  call(PetscRegisterFinalize([] { return guarded(print_summary); }));
}

void request_summary() {
  if (!tallies) tallies.emplace();
}

Summarized::Summarized(PetscObject owner, Activity activity) : owner_(owner), activity_(activity) {
  if (tallies) start_ = std::chrono::steady_clock::now();
}

Summarized::~Summarized() {
  if (!start_ || std::uncaught_exceptions() > 0) return;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - *start_;
  (void)guarded([&] {
    Tally& tally = (*tallies)[title_of(owner_)];
    Tally::Time& total = tally.times[static_cast<int>(activity_)];
    ++total.calls;
    total.seconds += time.count();
    if (activity_ != Activity::apply) enter_report(tally, report_of(owner_));
    if (owner_->classid != KSP_CLASSID) return;
    tally.iterations += reinterpret_cast<KSP>(owner_)->its;
    tally.failures += reinterpret_cast<KSP>(owner_)->reason < 0;
  });
}

}  // namespace mxp::petsc
