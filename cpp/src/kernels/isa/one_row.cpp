#include "kernels/one_row.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

// Each row of the tile sums every `ways`-th term, so that no multiply-add waits for the last.
template <class T, int Vectors>
NCFAST_INLINE void find_units(const OneRowLayer& layer, const T* weights, const T* in, T* out) {
  constexpr int ways = Vectors <= 2 ? 4 : 2;
  const Index stride = layer.stride;
  Tile<T, ways, Vectors> tile;
  tile.each([&](Vec<T>& sum, int way, int j) {
    sum = way == 0 ? load(weights + layer.inputs * stride + j) : Vec<T>{};
  });
  Index k = 0;
  for (; k + ways <= layer.inputs; k += ways)
    tile.each([&](Vec<T>& sum, int way, int j) {
      sum += in[k + way] * load(weights + (k + way) * stride + j);
    });
  for (; k < layer.inputs; ++k)
    tile.each([&](Vec<T>& sum, int way, int j) {
      if (way == ways - 1) sum += in[k] * load(weights + k * stride + j);
    });
  with_activation(layer.activation, [&](auto f) {
    NCFAST_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Vec<T> net = tile.sums[0][v] + tile.sums[1][v];
      if constexpr (ways == 4) net += tile.sums[2][v] + tile.sums[3][v];
      store(out + v * lanes<T>, activated<decltype(f)::value>(net));
    }
  });
}

template <class T>
[[gnu::flatten]] T* forward(const OneRowLayer* layers, Index depth, const T* parameters, T* values,
                            T* spare) {
  constexpr int most_lines = 4 / vectors_per_line;
  for (const OneRowLayer* layer = layers; layer < layers + depth; ++layer) {
    for (Index j = 0; j < layer->units; j += most_lines * line_size<T>)
      with_width<most_lines>(padded<T>(layer->units - j) / line_size<T>, [&](auto vectors) {
        find_units<T, vectors()>(*layer, parameters + layer->offset + j, values, spare + j);
      });
    T* const done = spare;
    spare = values;
    values = done;
  }
  return values;
}

}  // namespace

template <class T>
template <Isa>
OneRowKernels<T> OneRowKernels<T>::build() {
  return {ncfast::forward<T>};
}

NCFAST_BUILD_KERNELS(OneRowKernels);

}  // namespace ncfast
