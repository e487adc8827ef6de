// What a k-means fit settles before it reads a row.
#pragma once

#include <ncfast/kmeans.hpp>

#include "search/lloyd.hpp"

namespace ncfast {

/// Keeps a pointer to `options`. Throws if the given centres do not suit `scaling`, or the centres
/// would not fit in memory.
KMeansPlan plan_kmeans(const KMeansOptions& options, const Scaling& scaling);

}  // namespace ncfast
