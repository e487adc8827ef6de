#include "search/sparse_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

// A distance that is at least this share of the terms that cancel in it has a rounding error well
// below `tie_slack`, so its winner is that of brute force.
constexpr double least_uncancelled_share = 0.01;

}  // namespace

template <class T>
bool SparseSearch<T>::suits(const Table& x, const Codebook<T>& codebook) {
  // The dense search has float or 16-bit products on its side.
  constexpr double margin = 3;
  return x.sparse() && codebook.metric() == Metric::euclidean &&
         margin * sparse_cell_cost * nonzeros_per_row(x, Scaling()) < double(x.cols);
}

template <class T>
SparseSearch<T>::SparseSearch(const Codebook<T>& codebook, const Scaling& scaling)
    : codebook_(codebook),
      uncentred_(std::vector<double>(scaling.size()), scaling.scale()),
      zeros_(scaling.size()),
      offsets_(codebook.size()) {
  for (Index j = 0; j < scaling.size(); ++j) zeros_[j] = scaling.apply(0, j);
  for (Index k = 0; k < codebook.size(); ++k)
    offsets_[k] =
        (map(codebook.values().view().row(k), scaling.size()) - map(zeros_)).squaredNorm();
}

template <class T>
void SparseSearch<T>::add_screen(Workspace& scratch) {
  const View<const double> w = codebook_.values().view();
  screen_ = scratch.matrix<float>(w.cols, w.rows);
  for_blocks(w.cols, 100.0 * double(w.rows), [&](Range block, Workspace&) {
    clear(screen_.slice(block));
    for (Index k = 0; k < w.rows; ++k)
      for (Index j = block.first; j < block.end(); ++j) screen_(j, k) = float(w(k, j) - zeros_[j]);
  });
}

template <class T>
double SparseSearch<T>::distance(const SparseView<double>& s, Index i, Index k) const {
  const double* const w = codebook_.values().view().row(k);
  double squares = 0, product = 0;
  for (Index cell = s.starts[i]; cell < s.starts[i + 1]; ++cell) {
    squares += s.values[cell] * s.values[cell];
    product += s.values[cell] * (w[s.columns[cell]] - zeros_[s.columns[cell]]);
  }
  const double terms = squares + offsets_[k], distance = terms - 2 * product;
  return distance >= least_uncancelled_share * terms ? distance : std::nan("");
}

template <class T>
void SparseSearch<T>::find(const SparseView<double>& s, int* winners, Workspace& scratch) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Index count = codebook_.size();
  const Workspace::Frame frame(scratch);
  const View<float> products = scratch.matrix<float>(s.rows, count);
  if (screen_.data) {
    float* const values = scratch.take<float>(s.starts[s.rows]);
    std::copy_n(s.values, s.starts[s.rows], values);
    kernels<SparseKernels<float>>().multiply({s.starts, s.columns, values, s.rows, s.cols}, screen_,
                                             nullptr, products);
  }
  const double longest = *std::max_element(offsets_.begin(), offsets_.end());
  double* const distances = scratch.take<double>(count);
  std::fill_n(distances, padded<double>(count), infinity);
  for (Index i = 0; i < s.rows; ++i) {
    const Index cells = s.starts[i + 1] - s.starts[i];
    const double size = map(s.values + s.starts[i], cells).squaredNorm() + longest;
    const bool screened =
        screen_.data && size > 1e-20 && size < 1e30;  // Well within float's range.
    const auto rough = [&](Index k) { return screened ? offsets_[k] - 2 * products(i, k) : 0; };
    // Each term of a product in float errs by 2^-24 of |s| |w - z|, which is at most size / 2.
    const double error = double(cells + 4) * 0x1p-24 * size;
    double limit = infinity;
    for (Index k = 0; k < count; ++k) limit = std::min(limit, rough(k) + 2 * error);
    Index rivals = 0;
    for (Index k = 0; k < count; ++k)
      if (rough(k) <= limit) {
        winners[i] = int(k);
        ++rivals;
      }
    if (screened && rivals == 1) continue;
    bool accurate = true;
    for (Index k = 0; k < count; ++k) {
      distances[k] = rough(k) > limit ? infinity : distance(s, i, k);
      accurate &= !std::isnan(distances[k]);
    }
    winners[i] = accurate ? codebook_.exact().least(distances).index : -1;
  }
}

template <class T>
void find_winners(const Codebook<T>& codebook, const Table& x, Selection rows,
                  const Scaling& scaling, Missing missing, int* out, Workspace& scratch) {
  if (rows.count == 1 || !SparseSearch<T>::suits(x, codebook)) {
    std::copy_n(codebook.find(x, rows, scaling, scratch, missing).winner, rows.count, out);
    return;
  }
  const SparseSearch<T> search(codebook, scaling);
  search.find(search.read(x, rows, missing, scratch), out, scratch);
  for (Index i = 0; i < rows.count; ++i) {
    const Workspace::Frame frame(scratch);
    if (out[i] < 0)
      out[i] = *codebook.find(x, rows.slice({i, 1}), scaling, scratch, missing).winner;
  }
}

template class SparseSearch<float>;
template class SparseSearch<double>;
template void find_winners(const Codebook<float>&, const Table&, Selection, const Scaling&, Missing,
                           int*, Workspace&);
template void find_winners(const Codebook<double>&, const Table&, Selection, const Scaling&,
                           Missing, int*, Workspace&);

}  // namespace ncfast
