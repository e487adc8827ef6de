// Dividing samples: by class, by their gaps, and into those to train on and those to hold out.
#pragma once

#include <cstdint>
#include <ncfast/dataset.hpp>
#include <vector>

namespace ncfast {

/// Groups rows by class. All are in one group if rows have no single class.
class Strata {
 public:
  /// Keeps a reference to `data`.
  Strata(const Dataset& data, const Samples& samples);

  Index of(Index row) const { return coded_ ? data_.code(row) : 0; }
  /// How many of the samples are in each.
  const std::vector<Index>& sizes() const { return sizes_; }

 private:
  const Dataset& data_;
  const bool coded_;
  std::vector<Index> sizes_;
};

/// The samples' table rows, class by class.
std::vector<RowIds> rows_by_class(const Dataset& data);

/// The samples whose rows of `x` are not all NaN.
Samples observed(const Table& x, const Samples& samples);

/// How many to hold out of each of several groups. Fractions carry over from group to group, and
/// each keeps one to train on.
std::vector<Index> held_out_counts(const std::vector<Index>& sizes, double fraction);

struct Split {
  Samples training;
  Samples validation;  ///< Of size 0 when nothing is held out.
};

/// Holds out a random `fraction` of the samples, in proportion from each class. Throws if there is
/// no row to spare.
Split split_samples(const Dataset& data, double fraction, std::uint64_t seed);

}  // namespace ncfast
