// Products with a block of sparse rows.
#pragma once

#include <cstdint>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// Compressed rows in someone else's memory. Row `i` holds `values[k]` in column `columns[k]`, for
/// `k` from `starts[i]` to `starts[i + 1] - 1`, in any order but with no column twice.
template <class T>
struct SparseView {
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const T* values = nullptr;
  Index rows = 0, cols = 0;

  constexpr SparseView slice(Range part) const {
    return {starts + part.first, columns, values, part.count, cols};
  }
};

/// Dense views are padded, and whole lines of `c` are written.
template <class T>
struct SparseKernels {
  /// c = a b, plus `bias` in each row unless that is null.
  void (*multiply)(const SparseView<T>& a, View<const T> b, const T* bias, View<T> c);
  /// c += a' b
  void (*add_transposed)(const SparseView<T>& a, View<const T> b, View<T> c);

  template <Isa>
  static SparseKernels build();
};

}  // namespace ncfast
