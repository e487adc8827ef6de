// The order in which one pass of an online rule or a minibatch solver meets the rows.
#pragma once

#include <ncfast/dataset.hpp>

#include "base/random.hpp"

namespace ncfast {

/// Deals out each sample once: as listed, or shuffled.
///
/// A small table is shuffled whole. A large one is cut into runs of 16 consecutive samples, and
/// read in windows: a window draws one run from each of at least 128 equal stretches of the table,
/// and shuffles their rows together. So each window is a fair sample even of sorted data, memory is
/// read in whole cache lines whatever the layout, and the order takes a quarter of a byte a row.
class RowOrder {
 public:
  /// Keeps a view of `samples`. `features` is the width of a row.
  RowOrder(const Samples& samples, Index features, bool shuffle, Random& random);

  /// The next `count` table rows, or all that are left. Valid until the next call.
  Selection take(Index count);
  /// What the next `take` of the same count will give, for prefetching.
  Selection coming() const { return coming_; }

 private:
  void add_window();

  Selection samples_, coming_;
  const bool shuffle_;
  Random random_;
  RowIds runs_;  // Stretch by stretch, each in the order of the windows.
  Index windows_ = 0, windows_made_ = 0;
  RowIds ready_;
  Index taken_ = 0;  // Of `ready_`, or of the samples if they are not shuffled.
};

}  // namespace ncfast
