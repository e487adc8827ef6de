// Sizes, row selections and the plain matrix view that crosses every compiled boundary.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ncfast {

using Index = std::ptrdiff_t;

/// The integers from `first` to `first + count - 1`.
struct Range {
  Index first = 0;
  Index count = 0;

  constexpr Index end() const { return first + count; }
};

/// A row's number in a list of rows. Such lists are most of what a fit to a large table holds.
using RowId = std::uint32_t;

/// Row numbers of a table: consecutive from `first`, or listed in `ids`. Does not own the list.
struct Selection {
  const RowId* ids = nullptr;
  Index first = 0;
  Index count = 0;

  constexpr Selection() = default;
  constexpr Selection(Range range) : first(range.first), count(range.count) {}
  constexpr Selection(const RowId* list, Index size) : ids(list), count(size) {}

  constexpr Index operator[](Index i) const { return ids ? Index{ids[i]} : first + i; }
  constexpr Selection slice(Range part) const {
    return ids ? Selection(ids + part.first, part.count) : Range{first + part.first, part.count};
  }
};

/// A row-major matrix in someone else's memory. Row `i` starts at `data + i * stride`.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;

  constexpr T* row(Index i) const { return data + i * stride; }
  constexpr T& operator()(Index i, Index j) const { return data[i * stride + j]; }
  constexpr View slice(Range part) const { return {row(part.first), part.count, cols, stride}; }
  constexpr View columns(Range part) const { return {data + part.first, rows, part.count, stride}; }
  constexpr operator View<const T>() const { return {data, rows, cols, stride}; }
};

/// Kernels work on whole cache lines. A *padded* view has room for whole lines in every row.
constexpr Index line_bytes = 64;

template <class T>
constexpr Index line_size = line_bytes / Index{sizeof(T)};

/// `cols` rounded up to whole lines.
template <class T>
constexpr Index padded(Index cols) {
  return (cols + line_size<T> - 1) / line_size<T> * line_size<T>;
}

/// A stride for padded rows. Multiples of 512 bytes would crowd a column into few cache sets.
template <class T>
constexpr Index padded_stride(Index cols) {
  const Index width = padded<T>(cols);
  return width % (8 * line_size<T>) == 0 ? width + line_size<T> : width;
}

}  // namespace ncfast
