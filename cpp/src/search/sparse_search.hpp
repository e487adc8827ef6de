// The nearest prototypes of sparse rows, with work in proportion to their stored cells.
#pragma once

#include "data/nonzeros.hpp"
#include "search/nearest.hpp"

namespace ncfast {

/// A scaled row is s + z, where s is sparse and z is what a row of zeros becomes. So its distance
/// to a prototype w is |s|^2 - 2 s.(w - z) + |w - z|^2, which is taken in double. Rows for which
/// that would lose digits, and rows with missing values, are left to the codebook's own search.
template <class T>
class SparseSearch {
 public:
  /// Whether such a search applies, and pays.
  static bool suits(const Table& x, const Codebook<T>& codebook);

  /// Keeps a reference to the codebook, and reads it once.
  SparseSearch(const Codebook<T>& codebook, const Scaling& scaling);
  /// Lays out w - z in `scratch`, for a product in float that rules out most prototypes. That
  /// pays over many rows.
  void add_screen(Workspace& scratch);

  /// s, for each of the rows.
  SparseView<double> read(const Table& x, Selection rows, Missing missing,
                          Workspace& scratch) const {
    return gather_nonzeros<double>(x, rows, uncentred_, scratch, missing);
  }
  /// z
  const std::vector<double>& scaled_zeros() const { return zeros_; }

  /// Writes each row's winner, or -1 for a row that is left open.
  void find(const SparseView<double>& s, int* winners, Workspace& scratch) const;
  /// From row `i` to prototype `k`; NaN if it cannot be found accurately.
  double distance(const SparseView<double>& s, Index i, Index k) const;

 private:
  const Codebook<T>& codebook_;
  Scaling uncentred_;
  std::vector<double> zeros_, offsets_;
  View<float> screen_;  ///< (features, prototypes)
};

/// Writes the winner of each of the `rows`, by whichever search suits the table.
template <class T>
void find_winners(const Codebook<T>& codebook, const Table& x, Selection rows,
                  const Scaling& scaling, Missing missing, int* out, Workspace& scratch);

extern template class SparseSearch<float>;
extern template class SparseSearch<double>;

}  // namespace ncfast
