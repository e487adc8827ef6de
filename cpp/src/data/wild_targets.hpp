// Targets that lie so far out that a few of them outweigh all the other rows.
#pragma once

#include <ncfast/dataset.hpp>
#include <vector>

#include "data/moments.hpp"

namespace ncfast {

/// The places among the local samples of up to three such rows; none for a classifier.
std::vector<Index> lone_wild_targets(const Dataset& data);

/// The moments of the targets, with wild ones drawn in to the bulk.
Moments bulk_moments(const Dataset& data);

}  // namespace ncfast
