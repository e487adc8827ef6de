#include "models/experts/block.hpp"

#include <algorithm>

#include "data/rows.hpp"

namespace ncfast {

template <class T>
ExpertsBlock<T>::ExpertsBlock(const ExpertsState<T>& experts, const T* values, const Dataset& data,
                              Selection rows, const Scaling& input, Purpose purpose,
                              Workspace& scratch, bool validation)
    : state(experts), parameters(values) {
  const auto transpose = kernels<ProductKernels<T>>().transpose;
  const auto matrix = [&](Index count) { return scratch.matrix<T>(count, rows.count); };
  const View<T> x =
      gather<T>(data.x, rows, input, scratch, Missing::refuse, validation ? "X_val" : "X");
  inputs = matrix(x.cols + 1);
  transpose(x, inputs.slice({0, x.cols}));
  const View<T> ones = inputs.slice({x.cols, 1});
  clear(ones);
  std::fill_n(ones.data, rows.count, T(1));

  const View<T> net = matrix(state.outputs(state.gate()).end());
  traces = scratch.take<Trace<T>>(state.gate() + 1);
  for (Index n = 0; n <= state.gate(); ++n) {
    const Network<T>& network = state.networks[n];
    if (state.linear(n)) {  // The biases follow the weights, as the ones follow the inputs.
      Product<T>(transposed(network.layer(0).weights.in(parameters)), inputs,
                 net.slice(state.outputs(n)))
          .run();
    } else {
      traces[n] = network.trace(x, purpose, scratch);
      network.forward(parameters, traces[n]);
      transpose(traces[n].output(), net.slice(state.outputs(n)));
    }
  }

  const View<T> targets = matrix(state.shape.n_outputs());
  if (state.shape.classifies) {
    clear(targets);
    for (Index i = 0; i < rows.count; ++i) targets(data.code(rows[i]), i) = 1;
  } else {
    transpose(gather<T>(data.y, rows, state.targets, scratch, Missing::refuse,
                        validation ? "y_val" : "y"),
              targets);
  }
  const View<T> weights = data.samples.weighted() ? matrix(1) : ones;
  if (data.samples.weighted()) {
    clear(weights);
    for (Index i = 0; i < rows.count; ++i) weights(0, i) = T(data.samples.weight(rows[i]));
  }
  inference = {net,          targets,          state.log_noise.in(parameters),
               weights.data, matrix(net.rows), matrix(state.gate()),
               matrix(1)};
  kernels<ExpertsKernels<T>>().infer(inference);
}

template <class T>
double ExpertsBlock<T>::loss() const {
  double sum = 0;
  kernels<ExpertsKernels<T>>().sum_rows(inference.losses, &sum);
  return sum;
}

template <class T>
void ExpertsBlock<T>::add_gradient(T* gradient, Workspace& scratch) const {
  // The experts are all linear or all not, so one product serves every linear network.
  const Range gate = state.outputs(state.gate());
  const Index first = state.linear(0) ? 0 : gate.first;
  const Range linear{first, (state.linear(state.gate()) ? gate.end() : gate.first) - first};
  const View<T> slopes = scratch.matrix<T>(inputs.rows, linear.count);
  if (linear.count > 0) Product<T>(inputs, inference.net.slice(linear), slopes).transpose_b().run();

  for (Index n = 0; n <= state.gate(); ++n) {
    const Network<T>& network = state.networks[n];
    const Range outputs = state.outputs(n);
    if (state.linear(n)) {
      const View<T> layer = network.layer(0).weights.in(gradient);
      for (Index i = 0; i < slopes.rows; ++i)
        for (Index j = 0; j < outputs.count; ++j)
          layer(i, j) += slopes(i, outputs.first - first + j);
    } else {
      kernels<ProductKernels<T>>().transpose(inference.net.slice(outputs), traces[n].output());
      network.backward(parameters, traces[n]);
      network.add_gradient(parameters, traces[n], gradient);
    }
  }

  const View<T> by_noise = state.log_noise.in(gradient);
  double* sums = scratch.take<double>(by_noise.cols);
  for (Index k = 0; k < by_noise.rows; ++k) {
    kernels<ExpertsKernels<T>>().sum_rows(inference.extras.slice(state.outputs(k)), sums);
    for (Index j = 0; j < by_noise.cols; ++j) by_noise(k, j) += T(sums[j]);
  }
}

template struct ExpertsBlock<float>;
template struct ExpertsBlock<double>;

}  // namespace ncfast
