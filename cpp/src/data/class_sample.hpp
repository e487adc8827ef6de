// Samples in which a rare class has more than its share, so that it is seen. Rows keep their
// weights.
#pragma once

#include <ncfast/dataset.hpp>
#include <vector>

#include "base/function_ref.hpp"
#include "base/random.hpp"

namespace ncfast {

/// About `most` ascending places below `count`, each of which has the class `code(place)`.
std::vector<Index> draw_by_class(Index count, Index classes, FunctionRef<int(Index)> code,
                                 Index most, Random& random);

/// A `bounded_sample` that is drawn in this way, if the rows are local and have classes.
Dataset sample_with_rare_classes(const Dataset& data, Index most, Random& random);

}  // namespace ncfast
