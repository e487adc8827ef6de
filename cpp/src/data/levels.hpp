// Which levels of the categorical columns deserve weights of their own.
#pragma once

#include <ncfast/dataset.hpp>
#include <vector>

namespace ncfast {

/// In one column. Beyond it, the lightest levels join the unknown ones.
constexpr Index most_levels = 4096;

/// Stands for missing cells among the level numbers.
constexpr int missing_level = -1;

/// For each of the `features`, its levels in common use, ascending, with `missing_level` if that is
/// one. A level is in common use if several different rows have it, so an identifier is not,
/// however its row is weighted. Throws on a cell that is no level number.
std::vector<std::vector<int>> common_levels(const Dataset& data,
                                            const std::vector<Index>& features);

}  // namespace ncfast
