#include "kernels/radial.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

using V = Vec<double>;

// phi and its derivative, as functions of q = r^2.
struct Response {
  V value, slope;
};

template <RbfKernel Kernel>
NCFAST_INLINE Response response(V q) {
  if constexpr (Kernel == RbfKernel::gaussian) {
    const V value = vexp(-0.5 * q);
    return {value, -0.5 * value};
  } else if constexpr (Kernel == RbfKernel::multiquadric) {
    const V value = vsqrt(1 + q);
    return {value, 0.5 / value};
  } else if constexpr (Kernel == RbfKernel::inverse_multiquadric) {
    const V value = 1 / vsqrt(1 + q);
    return {value, -0.5 * value * value * value};
  } else {
    const V half_log = 0.5 * vlog(larger(q, splat(1e-300)));
    return {q * half_log, half_log + 0.5};
  }
}

template <RbfKernel Kernel>
void shape(const double* sharpness, View<double> out, View<double> slopes) {
  if (!slopes.data)
    return for_vectors(out, [&](Index i, Index j) {
      store(&out(i, j), response<Kernel>(load(&out(i, j)) * load(sharpness + j)).value);
    });
  for_vectors(out, [&](Index i, Index j) {
    const Response phi = response<Kernel>(load(&out(i, j)) * load(sharpness + j));
    store(&out(i, j), phi.value);
    store(&slopes(i, j), phi.slope * load(sharpness + j));
  });
}

template <int Rows, int Vectors>
NCFAST_INLINE void square_distances(View<const double> x, View<const double> centers,
                                    View<double> out) {
  Tile<double, Rows, Vectors> tile;
  tile.clear();
  for (Index k = 0; k < x.cols; ++k)
    tile.each([&](V& sum, int i, int j) {
      const V difference = load(&centers(k, j)) - x(i, k);
      sum += difference * difference;
    });
  tile.each([&](V sum, int i, int j) { store(&out(i, j), sum); });
}

void activations(const RadialUnits& units, View<const double> x, View<double> out,
                 View<double> slopes) {
  const Index lines = padded<double>(out.cols) / line_size<double>;
  // A few rows at a time, so that their distances are still in the first-level cache.
  for_tile_rows<(tile_registers / (tile_lines * vectors_per_line) < 4 ? 2 : 4)>(
      x.rows, [&](auto height, Index first) {
        const Range rows{first, height()};
        for (Index line = 0; line < lines; line += tile_lines)
          with_width(lines - line, [&](auto vectors) {
            const Range cols{line * line_size<double>, vectors() * lanes<double>};
            square_distances<decltype(height)::value, vectors()>(
                x.slice(rows), units.centers.columns(cols), out.slice(rows).columns(cols));
          });
        constexpr decltype(&shape<RbfKernel::gaussian>) shapes[] = {
            shape<RbfKernel::gaussian>, shape<RbfKernel::multiquadric>,
            shape<RbfKernel::inverse_multiquadric>, shape<RbfKernel::thin_plate>};
        shapes[int(units.kernel)](units.sharpness, out.slice(rows), slopes.slice(rows));
      });
}

}  // namespace

template <Isa>
RadialKernels RadialKernels::build() {
  return {ncfast::activations};
}

template RadialKernels RadialKernels::build<this_isa>();

}  // namespace ncfast
