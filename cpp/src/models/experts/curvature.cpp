#include "models/experts/curvature.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "linalg/linalg.hpp"
#include "train/output_slopes.hpp"

namespace ncfast {
namespace {

constexpr Index triangle(Index size) { return size * (size + 1) / 2; }

// The place of the pair of `a` and `b`, in either order.
constexpr Index pair(Index a, Index b) { return a < b ? triangle(b) + a : triangle(a) + b; }

}  // namespace

template <class T>
Curvatures<T>::Curvatures(const ExpertsState<T>& state)
    : state_(state), first_(state.gate() + 1), inputs_(state.shape.gate_sizes[0] + 1) {
  double entries = 0;
  for (Index n = 0; n <= state.gate(); ++n) entries += std::pow(double(span(n).count + 8), 2);
  require_memory(8 * sizeof(double) * entries, "solver='em'", "use solver='lbfgs' or 'adam'");
  for (Index n = 0; n <= state.gate(); ++n) {
    if (!state_.linear(n)) continue;
    first_[n] = grams_;
    grams_ += gaussian(n) ? 1 : triangle(outputs(n) - 1);
  }
  size_ = padded<double>(triangle(inputs_) * grams_);
  work_ = 2 * double(size_);
  for (Index n = 0; n <= state.gate(); ++n) {
    if (state_.linear(n)) continue;
    first_[n] = size_;
    size_ += span(n).count * padded<double>(span(n).count);
    work_ += double(outputs(n)) * std::pow(double(span(n).count), 2);
  }
}

template <class T>
Range Curvatures<T>::span(Index n) const {
  const Network<T>& network = state_.networks[n];
  const Index first = network.layer(0).weights.packed_offset;
  return {first, network.last().biases.packed_offset + outputs(n) - first};
}

template <class T>
void Curvatures<T>::add(const ExpertsBlock<T>& block, double* sums, Workspace& scratch) const {
  const ExpertsKernels<T>& experts = kernels<ExpertsKernels<T>>();
  const Inference<T>& found = block.inference;
  const Index rows = found.net.cols;
  const View<T> factors = scratch.matrix<T>(grams_, rows);
  for (Index n = 0; n <= state_.gate(); ++n) {
    const Workspace::Frame frame(scratch);
    const T* weights = n < state_.gate() ? found.shares.row(n) : found.weights;
    if (!state_.linear(n)) {
      add_jacobian(n, block, weights, sums + first_[n], scratch);
    } else if (gaussian(n)) {
      std::copy_n(weights, padded<T>(rows), factors.row(first_[n]));
    } else {  // A softmax has the curvature diag(p) - pp', whose diagonal follows from the rest.
      const View<T> p = found.extras.slice(state_.outputs(n));
      const View<T> weighted = scratch.matrix<T>(p.rows, rows);
      experts.multiply_rows(p, weights, weighted);
      for (Index b = 1; b < p.rows; ++b)
        experts.multiply_rows(p, weighted.row(b), factors.slice({first_[n] + pair(0, b - 1), b}));
    }
  }
  experts.add_grams(block.inputs, factors, sums);
}

template <class T>
void Curvatures<T>::add_jacobian(Index n, const ExpertsBlock<T>& block, const T* weights,
                                 double* sums, Workspace& scratch) const {
  const Trace<T>& trace = block.traces[n];
  const View<T> net = trace.output();
  const Network<T>& network = state_.networks[n];
  const Range mine = span(n);
  const OutputSlopes<T> slopes(gaussian(n) ? Activation::identity : Activation::softmax, net,
                               scratch);
  const View<double> all = scratch.matrix<double>(net.rows, mine.end() + line_size<double>);
  clear(all.columns(mine));
  for (Index j = 0; j < outputs(n); ++j) {
    slopes.curvature_root(Loss::log_loss, j, weights, trace.output());
    check_interrupt();
    network.backward(block.parameters, trace);
    network.row_gradients(block.parameters, trace, all);
    add_gram(all.columns(mine), {sums, mine.count, mine.count, padded<double>(mine.count)},
             gaussian(n) ? std::exp(-2.0 * state_.log_noise.in(block.parameters)(n, j)) : 1);
  }
}

template <class T>
PaddedMatrix<double> Curvatures<T>::matrix(Index n, const T* parameters, const double* sums) const {
  const Index size = span(n).count, width = outputs(n);
  if (!state_.linear(n))
    return PaddedMatrix<double>(
        View<const double>{sums + first_[n], size, size, padded<double>(size)});
  PaddedMatrix<double> curvature(size, size);
  for (Index a = 0; a < inputs_; ++a)
    for (Index b = a; b < inputs_; ++b) {
      const double* gram = sums + pair(a, b) * grams_ + first_[n];
      const View<double> block =
          curvature.view().slice({a * width, width}).columns({b * width, width});
      for (Index j = 0; j < width; ++j) {
        if (gaussian(n))
          block(j, j) = *gram * std::exp(-2.0 * state_.log_noise.in(parameters)(n, j));
        for (Index i = 0; i < j && !gaussian(n); ++i) {
          const double both = gram[pair(i, j - 1)];
          block(i, j) = block(j, i) = -both;
          block(i, i) += both;
          block(j, j) += both;
        }
      }
    }
  return curvature;
}

template class Curvatures<float>;
template class Curvatures<double>;

}  // namespace ncfast
