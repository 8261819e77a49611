// The results as text: tables for people, JSON for programs, and a plot.
#pragma once

#include "solve/comparison.hpp"

namespace mxp::tool {

const char* name_of(Outcome outcome);

/// The lines above a comparison's rows. `width` is that of the longest solver's name.
std::string table_heading(const Comparison& comparison, int width);
std::string table_row(const Comparison& comparison, const Trial& trial, int width);
/// A line if multigrid has run on a system of equations without its near null space, and otherwise nothing.
std::string caveat(const Comparison& comparison);
/// Which solver won, by how much, and the options that select it.
std::string conclusion(const Comparison& comparison);

/// One row for each pair of counterparts on each system, and a tally for each solver. Empty if no counterparts ran.
std::string summary(const std::vector<Comparison>& comparisons);

std::string as_json(const std::vector<Comparison>& comparisons);

/// Residual against time, in SVG.
std::string as_plot(const Comparison& comparison);

/// printf into a string.
__attribute__((format(printf, 1, 2))) std::string formatted(const char* format, ...);

}  // namespace mxp::tool
