// A regressor should extrapolate a trend that its data shows, so such columns are not clipped.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/encoder.hpp>
#include <vector>

#include "base/buffer.hpp"
#include "data/moments.hpp"

namespace ncfast {

/// Lifts each limit of the `columns` towards which a target of `sample` keeps rising or falling. If
/// cells lie beyond the limit, they must be on that trend too. `moments` are those of all the rows.
void free_trends(const Dataset& sample, const Moments& moments, std::vector<Column>& columns);

}  // namespace ncfast
