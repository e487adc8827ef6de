#include "kernels/isa/dots.hpp"
#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"
#include "kernels/isa/update_rule.hpp"
#include "kernels/packing.hpp"

namespace ncfast {
namespace {

// A panel of b, this deep and one tile wide, stays in the first-level cache while a passes over it.
constexpr Index panel_depth = this_isa == Isa::avx512 ? 128 : 256;

constexpr int tile_vectors = tile_lines * vectors_per_line;

// A single row has too few sums to hide the latency of a multiply-add, unless its tile is wider.
constexpr int row_tile_lines = 8 / vectors_per_line;

template <class T>
[[gnu::noinline]] void update(const UpdateRule<T>& rule, View<const T> gradient, View<T> weights) {
  apply_rule(rule, [=](auto move) {
    for (Index i = 0; i < weights.rows; ++i)
      for (Index j = 0; j < weights.cols; j += lanes<T>)
        move(&weights(i, j), load(&gradient(i, j)));
  });
}

template <class T>
[[gnu::noinline]] void transpose(View<const T> from, View<T> to) {
  constexpr int n = lanes<T>;
  for (Index i = 0; i < padded<T>(from.rows); i += n)
    for (Index j = 0; j < from.cols; j += n) {
      Vec<T> square[n];
      NCFAST_UNROLL
      for (int k = 0; k < n; ++k) square[k] = i + k < from.rows ? load(&from(i + k, j)) : Vec<T>{};
      transpose_square(square);
      NCFAST_UNROLL
      for (int k = 0; k < n; ++k)
        if (j + k < from.cols) store(&to(j + k, i), square[k]);
    }
}

// Epilogues too long to repeat for every shape of tile run on the stored sums instead.
template <class T>
[[gnu::noinline]] void finish(const Product<T>& p, Range rows, Range cols) {
  const View<T> c = p.c;
  const View<const T> aux = p.aux;
  const auto replace = [&](auto value) {
    for (Index i = rows.first; i < rows.end(); ++i)
      for (Index j = cols.first; j < cols.end(); j += lanes<T>)
        store(&c(i, j), value(load(&c(i, j)), i, j));
  };
  if (p.epilogue == Epilogue::times_aux)
    return replace([&](Vec<T> sum, Index i, Index j) { return sum * load(&aux(i, j)); });
  with_activation(p.activation, [&](auto unit) {
    constexpr Activation f = unit();
    if constexpr (f == Activation::identity)
      return;
    else if (p.epilogue == Epilogue::activate)
      replace([](Vec<T> sum, Index, Index) { return activated<f>(sum); });
    else
      replace([&](Vec<T> sum, Index i, Index j) { return sum * slope<f>(load(&aux(i, j))); });
  });
}

template <class T>
NCFAST_INLINE Index depth_of(const Product<T>& p) {
  return p.b_transposed ? p.b.cols : p.b.rows;
}

// The part of a product that one panel of b contributes to c, from some row and column on.
template <class T>
struct Panel {
  Strided<T> a;
  View<const T> b;
  Index first_row, first_col;
  const T* addend;
  Index addend_stride;
  Epilogue epilogue;
};

// Whether an epilogue is left to `finish`.
constexpr bool is_long(Epilogue epilogue, Activation f) {
  if (epilogue == Epilogue::activate) return f != Activation::identity && f != Activation::relu;
  if (epilogue == Epilogue::times_slope) return f != Activation::relu && f != Activation::tanh;
  return epilogue == Epilogue::times_aux;
}

template <class T, int Rows, int Vectors>
NCFAST_INLINE void multiply_tile(const Product<T>& p, const Panel<T>& panel, Index first_row) {
  using V = Vec<T>;
  constexpr Index width = Vectors * lanes<T>;
  const View<T> c{&p.c(first_row, panel.first_col), Rows, width, p.c.stride};
  Tile<T, Rows, Vectors> tile;
  tile.clear();
  tile.add_product(
      {panel.a.data + first_row * panel.a.row_step, panel.a.row_step, panel.a.col_step},
      panel.b.data, panel.b.stride, panel.b.rows);

  if (panel.epilogue == Epilogue::update) {
    alignas(line_bytes) T gradient[Rows * width];
    tile.each([&](V sum, int i, int j) { store(gradient + i * width + j, sum); });
    return update<T>(*p.rule, {gradient, Rows, width, width}, c);
  }
  const T scale = p.scale;
  if (panel.addend) {
    const T* addend = panel.addend + first_row * panel.addend_stride + panel.first_col;
    tile.each([&](V& sum, int i, int j) {
      sum = scale * sum + load(addend + i * panel.addend_stride + j);
    });
  } else if (scale != 1) {
    tile.each([&](V& sum, int, int) { sum *= scale; });
  }

  const bool rectifies = p.activation == Activation::relu;
  if (panel.epilogue == Epilogue::activate && rectifies) {
    tile.each([&](V& sum, int, int) { sum = larger(sum, V{}); });
  } else if (panel.epilogue == Epilogue::times_slope) {
    const View<const T> y = p.aux.slice({first_row, Rows}).columns({panel.first_col, width});
    if (rectifies)
      tile.each([&](V& sum, int i, int j) { sum = load(&y(i, j)) > 0 ? sum : V{}; });
    else if (p.activation == Activation::tanh)
      tile.each([&](V& sum, int i, int j) { sum *= slope<Activation::tanh>(load(&y(i, j))); });
  }
  tile.each([&](V sum, int i, int j) { store(&c(i, j), sum); });
  for (int i = 0; i < Rows; ++i)
    for (Index j = width; j < padded<T>(width); j += lanes<T>) store(&c(i, j), V{});
}

template <class T, int Vectors>
[[gnu::noinline]] void multiply_panel(const Product<T>& p, const Panel<T>& shared_panel) {
  const Panel<T> panel = shared_panel;  // A copy cannot alias c.
  const Range cols{panel.first_col, Vectors * lanes<T>};
  const Index end = p.upper ? smaller(p.c.rows, padded<T>(cols.end())) : p.c.rows;
  constexpr int height = Vectors > tile_vectors ? 1 : tile_rows(Vectors);
  for_tile_rows<height>(
      end,
      [&](auto tall, Index first)
          __attribute__((always_inline)) { multiply_tile<T, tall(), Vectors>(p, panel, first); },
      panel.first_row);
  if (is_long(panel.epilogue, p.activation))
    finish(p, {panel.first_row, end - panel.first_row}, cols);
}

// Calls `body(Constant<vectors>{})` for a panel of `cols` columns, in at most `Lines` lines. A last
// line that is no more than half full takes half the work.
template <class T, int Lines, class Body>
NCFAST_INLINE void with_vectors(Index cols, Body body) {
  if constexpr (vectors_per_line > 1)
    if (cols <= line_size<T> / 2) return body(Constant<vectors_per_line / 2>{});
  with_width<Lines>(padded<T>(cols) / line_size<T>, body);
}

// Calls `body(terms, panel)` on even slices of the depth, with a panel that lacks its b. The slices
// fix the order of every sum. An update needs its whole gradient at once.
template <class T, class Body>
NCFAST_INLINE void for_slices(const Product<T>& p, Body body) {
  const Index depth = depth_of(p);
  Index slice = depth;
  if (depth > panel_depth && p.epilogue != Epilogue::update) {
    const Index slices = (depth + panel_depth - 1) / panel_depth;
    slice = padded<T>((depth + slices - 1) / slices);
  }
  Index k = 0;
  do {
    const Range terms{k, smaller(slice, depth - k)};
    body(terms, Panel<T>{{p.a.data + k * p.a.col_step, p.a.row_step, p.a.col_step},
                         {},
                         0,
                         0,
                         k == 0 ? p.addend : p.c.data,
                         k == 0 ? p.addend_stride : p.c.stride,
                         terms.end() == depth ? p.epilogue : Epilogue::none});
    k += slice;
  } while (k < depth);
}

// Calls `body(columns)` on panels of up to `most` lines that cover `cols`.
template <class T, class Body>
NCFAST_INLINE void for_panels(Range cols, Index most, Body body) {
  for (Index j = cols.first, lines = 0; j < cols.end(); j += lines * line_size<T>) {
    const Index left = padded<T>(cols.end() - j) / line_size<T>;
    // Five lines go as three and two: a tile one line wide is bound by its loads.
    lines = most == 4 && left == 5 ? 3 : smaller(left, most);
    body(Range{j, smaller(lines * line_size<T>, cols.end() - j)});
  }
}

// For products that fit the caches: each panel of b is read in place, by all rows.
template <class T>
[[gnu::noinline]] void multiply_in_panels(const Product<T>& p) {
  alignas(line_bytes) T packed[panel_depth * tile_lines * line_size<T>];
  const Index most = p.c.rows == 1 && !p.b_transposed ? row_tile_lines : tile_lines;
  for_slices(p, [&](Range terms, Panel<T> panel) {
    for_panels<T>({0, p.c.cols}, most, [&](Range cols) {
      panel.first_col = cols.first;
      if (p.b_transposed) {
        const View<T> copy{packed, terms.count, cols.count, padded<T>(cols.count)};
        transpose<T>(p.b.slice(cols).columns(terms), copy);
        panel.b = copy;
      } else {
        panel.b = p.b.slice(terms).columns(cols);
      }
      with_vectors<T, row_tile_lines>(
          cols.count, [&](auto vectors) { multiply_panel<T, vectors()>(p, panel); });
    });
  });
}

constexpr int strip_rows = tile_rows(tile_vectors);

template <class T>
NCFAST_INLINE View<T> packed_panel(T* packed, Range terms, Range block, Range cols) {
  return {packed + (cols.first - block.first) * terms.count, terms.count, cols.count,
          padded<T>(cols.count)};
}

// Copies a block of b, so that each panel is contiguous.
template <class T>
[[gnu::noinline]] void pack_panels(const Product<T>& p, Range terms, Range block, T* packed) {
  if (p.b_transposed)
    return for_panels<T>(block, tile_lines, [&](Range cols) {
      transpose<T>(p.b.slice(cols).columns(terms), packed_panel(packed, terms, block, cols));
    });
  for (Index k = 0; k < terms.count; k += 8)
    for_panels<T>(block, tile_lines, [&](Range cols) {
      const View<T> to =
          packed_panel(packed, terms, block, cols).slice({k, smaller<Index>(8, terms.count - k)});
      const View<const T> from = p.b.slice({terms.first + k, to.rows}).columns(cols);
      for_vectors(to, [&](Index i, Index j) { store(&to(i, j), load(&from(i, j))); });
    });
}

// Asks for the lines of `cells` to be brought to the second-level cache.
template <class T>
NCFAST_INLINE void fetch(View<const T> cells) {
  for (Index i = 0; i < cells.rows; ++i)
    for (Index j = 0; j < cells.cols; j += line_size<T>) __builtin_prefetch(&cells(i, j), 0, 2);
}

// One tile, whose cells are fetched while its sums are found.
template <class T, int Vectors>
[[gnu::noinline]] void multiply_strip(const Product<T>& p, const Panel<T>& panel) {
  const Range rows{panel.first_row, strip_rows}, cols{panel.first_col, Vectors * lanes<T>};
  const View<T> c = p.c.slice(rows).columns(cols);
  fetch<T>(c);
  if (panel.epilogue == Epilogue::update) {
    for (int moment = 1; moment <= 1 + p.rule->adam; ++moment)
      fetch<T>({c.data + moment * p.rule->moment_offset, c.rows, c.cols, c.stride});
  } else if (panel.epilogue == Epilogue::times_slope || panel.epilogue == Epilogue::times_aux) {
    fetch(p.aux.slice(rows).columns(cols));
  }
  multiply_tile<T, strip_rows, Vectors>(p, panel, rows.first);
  if (is_long(panel.epilogue, p.activation)) finish(p, rows, cols);
}

// For larger products, Goto and van de Geijn's order: a strip of a stays in the first-level cache
// and a packed block of b in the second, while c is visited along its rows. The next block of b is
// fetched meanwhile, a few rows with each tile.
template <class T>
[[gnu::noinline]] void multiply_in_blocks(const Product<T>& p) {
  T* const packed = static_cast<T*>(packing_room());
  for_slices(p, [&](Range terms, Panel<T> panel) {
    const Index panels = packing_bytes / (terms.count * tile_lines * line_bytes);
    const Index width = panels * tile_lines * line_size<T>;
    for (Index j = 0; j < p.c.cols; j += width) {
      const Range block{j, smaller(width, p.c.cols - j)};
      pack_panels(p, terms, block, packed);
      const Range next{block.end(), smaller(width, p.c.cols - block.end())};
      View<const T> coming =
          p.b_transposed ? p.b.slice(next).columns(terms) : p.b.slice(terms).columns(next);
      const Index share = coming.rows / (p.c.rows / strip_rows * panels) + 1;
      for (panel.first_row = 0; panel.first_row < p.c.rows; panel.first_row += strip_rows)
        for_panels<T>(block, tile_lines, [&](Range cols) {
          const Index fetched = smaller(share, coming.rows);
          fetch(coming.slice({0, fetched}));
          coming = coming.slice({fetched, coming.rows - fetched});
          panel.first_col = cols.first;
          panel.b = packed_panel(packed, terms, block, cols);
          with_vectors<T, tile_lines>(cols.count, [&](auto vectors) {
            if (panel.first_row + strip_rows <= p.c.rows)
              multiply_strip<T, vectors()>(p, panel);
            else
              multiply_panel<T, vectors()>(p, panel);
          });
        });
    }
  });
}

// Both orders give the same bits. Panels several lines wide are read well enough in place, unless
// an update has to wait for its weights and moments.
template <class T>
NCFAST_INLINE void multiply_in_tiles(const Product<T>& p) {
  const Index depth = depth_of(p);
  const bool updates = p.epilogue == Epilogue::update;
  const bool in_blocks =
      p.c.rows >= 8 * strip_rows && depth > 0 && !p.upper && p.c.cols >= 4 * line_size<T> &&
      larger(depth, p.c.rows) * p.c.cols * Index{sizeof(T)} >= 2 * tile_lines * packing_bytes &&
      (updates ? depth * tile_lines * line_bytes <= packing_bytes : tile_lines == 1);
  in_blocks ? multiply_in_blocks(p) : multiply_in_panels(p);
}

// Online learning: the gradient is an outer product, which needs no sums.
template <class T>
[[gnu::noinline]] void update_by_outer_product(const Product<T>& p) {
  apply_rule(*p.rule, [a = p.a, b = p.b.data, c = p.c](auto move) {
    for (Index i = 0; i < c.rows; ++i) {
      const T left = a.data[i * a.row_step];
      for (Index j = 0; j < c.cols; j += line_size<T>) {
        NCFAST_UNROLL
        for (Index v = j; v < j + line_size<T>; v += lanes<T>) move(&c(i, v), left * load(b + v));
      }
    }
  });
}

template <class T>
void multiply(const Product<T>& p) {
  const Index depth = depth_of(p);
  if (p.epilogue == Epilogue::update)
    return depth == 1 && !p.b_transposed ? update_by_outer_product(p) : multiply_in_tiles(p);
  const bool by_dots = p.a.col_step == 1 && depth >= lanes<T> &&
                       (p.b_transposed ? p.c.rows == 1 : p.c.cols == 1 && depth <= longest_column);
  if (!by_dots) return multiply_in_tiles(p);
  (p.b_transposed ? multiply_row_by_rows<T> : multiply_by_column<T>)(p);
  if (p.epilogue != Epilogue::none) finish(p, {0, p.c.rows}, {0, p.c.cols});
}

template <class T>
double exercise(Index rounds) {
  volatile T unknown = T(0.5);
  const T factor = unknown;
  Tile<T, tile_registers, 1> tile;
  tile.each([&](Vec<T>& sum, int i, int) { sum = splat(factor + T(i)); });
  for (Index round = 0; round < rounds; ++round)
    tile.each([&](Vec<T>& sum, int, int) { sum = sum * factor + factor; });
  Vec<T> total{};
  tile.each([&](Vec<T> sum, int, int) { total += sum; });
  unknown = lane_sum(total)[0];
  return 2.0 * double(rounds) * tile_registers * lanes<T>;
}

}  // namespace

template <class T>
template <Isa>
ProductKernels<T> ProductKernels<T>::build() {
  return {ncfast::multiply<T>, ncfast::update<T>, ncfast::transpose<T>, ncfast::exercise<T>};
}

NCFAST_BUILD_KERNELS(ProductKernels);

}  // namespace ncfast
