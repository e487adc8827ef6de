// What a stream remembers in place of its rows: the moments of a bounded number of small groups of
// them, as in BIRCH. A mixture can be fitted afresh to rows drawn from these.
#pragma once

#include "base/random.hpp"
#include "models/mixture/gaussians.hpp"

namespace ncfast {

/// In the user's units, so that it outlasts any move of the scaling.
class Sketch {
 public:
  struct Group {
    double rows = 0, weight = 0;
    std::vector<double> present, mean;  ///< For each feature; `present` is a weight.
    std::vector<double> scatter;        ///< About the mean, laid out like a covariance.
  };

  Sketch() = default;
  /// For a mixture that was fitted without one. Nothing is known of the `unseen` columns.
  Sketch(const Gaussians& gaussians, const Scaling& scaling, double rows, double weight,
         const std::vector<Index>& unseen);

  double rows() const;

  /// Takes in the rows of `batch`, or a sample of `most_rows` that stands for them. A row joins the
  /// nearest group, unless it costs less to merge two others. There are `most_groups` at most.
  void add(const Dataset& batch, bool dense, Index most_groups, Index most_rows, Random& random);
  /// Merges away the groups that are so small that their moments would give their rows away.
  void hide_rows(const Scaling& scaling);
  /// About `count` weighted rows with the moments of the groups. The table owns its cells.
  Dataset stand_ins(Index count, CovarianceType type, const Scaling& scaling, Random& random) const;

  Record record() const;
  static Sketch read(const Record& record, const Gaussians& gaussians);

 private:
  struct Pair {
    double cost = HUGE_VAL;
    Index kept = 0, absorbed = 0;
  };

  Pair nearest(const Group& group, Index first, Index end, const Scaling& scaling) const;
  Pair closest_pair(const Scaling& scaling) const;
  void merge(Pair pair);

  std::vector<Group> groups_;
};

}  // namespace ncfast
