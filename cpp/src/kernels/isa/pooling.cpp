#include "kernels/pooling.hpp"

#include "kernels/isa/simd.hpp"

namespace ncfast {
namespace {

template <class T>
using AsDoubles = Vec<double, lanes<T>>;

template <class T>
void add_steps(const PooledSteps<T>& steps, double* sums) {
  constexpr int n = lanes<double>;
  for (Index j = 0; j < steps.values.cols; j += n) {
    Vec<double> sum = load(sums + j);
    for (Index t = 0; t < steps.count; ++t)
      sum += __builtin_convertvector((load<T, n>(&steps.values(steps.starts[t], j))), Vec<double>);
    store(sums + j, sum);
  }
}

template <class T>
void count_positive(const PooledSteps<T>& steps, double* counts) {
  for (Index j = 0; j < steps.values.cols; j += lanes<T>) {
    Mask<T> count{};
    for (Index t = 0; t < steps.count; ++t)
      count = load(&steps.values(steps.starts[t], j)) > 0 ? count + 1 : count;
    store(counts + j,
          load<double, lanes<T>>(counts + j) + __builtin_convertvector(count, AsDoubles<T>));
  }
}

template <class T>
void maximise(const PooledSteps<T>& steps, double* maxima) {
  for (Index j = 0; j < steps.values.cols; j += lanes<T>) {
    Vec<T> most = __builtin_convertvector((load<double, lanes<T>>(maxima + j)), Vec<T>);
    for (Index t = 0; t < steps.count; ++t)
      most = larger(most, load(&steps.values(steps.starts[t], j)));
    store(maxima + j, __builtin_convertvector(most, AsDoubles<T>));
  }
}

}  // namespace

template <class T>
template <Isa>
PoolingKernels<T> PoolingKernels<T>::build() {
  return {add_steps<T>, ncfast::count_positive<T>, ncfast::maximise<T>};
}

NCFAST_BUILD_KERNELS(PoolingKernels);

}  // namespace ncfast
