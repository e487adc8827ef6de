// Centres for kernel models that are averages of rows, so that a fitted model holds no row.
#pragma once

#include <ncfast/array.hpp>
#include <vector>

#include "base/random.hpp"

namespace ncfast {

/// The most centres that `rows` rows on so many distinct points get unasked.
Index most_cluster_means(Index points, Index rows);

/// A factor on the weights of each class's rows, so that rare classes get centres of their own.
std::vector<double> rare_class_boosts(const std::vector<double>& class_weights);

/// Up to `count` centres by k-means on distinct, weighted `points`, and then `move_off_points`.
/// Distances along each input are measured in its width.
Array<double> cluster_means(const Array<double>& points, const std::vector<double>& weights,
                            const std::vector<double>& input_widths, Index count, Index restarts,
                            Random& random);

/// A centre that is far nearer to one of the points than to any other, as that of a cluster of one
/// is, moves half way to the next two.
void move_off_points(Array<double>& centers, const Array<double>& points,
                     const std::vector<double>& input_widths);

}  // namespace ncfast
