// The results as text: tables for people, JSON for programs, and a plot.
#pragma once

#include "solve/contest.hpp"

namespace mxp::tool {

const char* name_of(Outcome outcome);

/// The lines above a contest's rows. `width` is that of the longest solver's name.
std::string table_heading(const Contest& contest, int width);
std::string table_row(const Contest& contest, const Trial& trial, int width);
/// Which solver won, by how much, and the options that select it.
std::string verdict(const Contest& contest);

/// One row for each pair of twins on each system, and a tally for each solver. Empty if no twins ran.
std::string summary(const std::vector<Contest>& contests);

std::string as_json(const std::vector<Contest>& contests);

/// Residual against time, in SVG.
std::string as_plot(const Contest& contest);

/// printf into a string.
__attribute__((format(printf, 1, 2))) std::string formatted(const char* format, ...);

}  // namespace mxp::tool
