// Rows to hold out when a choice is made on them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "data/split.hpp"

namespace ncfast {

/// Five folds. Copies and near-copies of a row share one, or a model that only remembers its rows
/// would win. Each class is spread over all of them. They depend on the different rows alone, and
/// not on their order, units or repeats.
class Folds {
 public:
  static constexpr int count = 5;

  /// `data` is local, and its inputs are compared under `scaling`.
  Folds(const Dataset& data, const Scaling& scaling, std::uint64_t seed);

  /// The number of different rows, and of groups of near-copies.
  Index distinct() const { return distinct_; }
  Index groups() const { return groups_; }

  /// A class that has a single group is never held out, and nor is a lone wild target: it could
  /// decide any comparison by itself.
  Split split(int fold) const;

 private:
  Samples samples_;
  std::vector<int> fold_of_;  // For each sample; -1 if it is never held out.
  Index distinct_ = 0, groups_ = 0;
};

/// Up to `most` of the samples, with enough of each rare class to hold some out. The weights of
/// such a class are lowered to match. Remote rows are fetched.
Dataset trial_sample(const Dataset& data, Index most, Random& random);

}  // namespace ncfast
