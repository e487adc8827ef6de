// Long delays that correlations suggest: seasons and dead times. Trials decide whether they help.
#pragma once

#include <ncfast/view.hpp>
#include <vector>

namespace ncfast {

/// Up to two seasons of a series that may hold NaN, each at most `longest`; the second is a
/// multiple of the first.
std::vector<Index> find_seasons(const std::vector<double>& series, Index longest);

/// The delay, up to `longest`, at which changes of `input` best explain a model's `errors`; 0 if
/// none does so beyond chance.
Index find_dead_time(const std::vector<double>& errors, const std::vector<double>& input,
                     Index longest);

}  // namespace ncfast
