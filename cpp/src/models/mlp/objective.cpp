#include "models/mlp/objective.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "data/remote.hpp"

namespace ncfast {
namespace {

template <class T>
Buffer<double> sum_part(const Part& part, const Record& arguments) {
  Dataset data = part.data;
  const MlpState<T> state = MlpState<T>::read(arguments, data.x.cols);
  if (state.structure.code_level > 0) data.y = data.x;
  const Scaling input = Scaling::read(arguments, "input", data.x.cols);
  MlpOptions options;
  options.huber_delta = arguments.number("huber_delta");
  options.quantile = arguments.number("quantile");
  const MlpObjective<T> objective(state, input, data, options);
  const std::string& wanted = arguments.text("wanted");
  return wanted == "gram" ? objective.jacobian_gram(state.parameters.data())
                          : objective.sum_all(state.parameters.data(), wanted == "gradient");
}

template <class T>
const RemotePass mlp_pass("mlp", sum_part<T>, dtype_of<T>);

}  // namespace

template <class T>
MlpObjective<T>::MlpObjective(const MlpState<T>& state, const Scaling& input, Dataset data,
                              const MlpOptions& options, bool validation)
    : NetworkObjective<T>(state.network, state.parameters.layout, input, state.targets,
                          std::move(data),
                          {{state.structure.output_activation, state.structure.loss,
                            options.huber_delta, options.quantile}},
                          {state.structure.input_noise, state.structure.dropout}, validation),
      state_(state) {}

template <class T>
double MlpObjective<T>::score(const T* parameters) const {
  const Samples& samples = data_.samples;
  const Index outputs = state_.n_outputs();
  const bool classifies = data_.classes.size() > 0;
  const auto is_right = [&](Index row, const T* probabilities) {
    if (!data_.classes.multilabel)
      return data_.code(row) ==
             (outputs == 1 ? probabilities[0] > T(0.5) : best_class(probabilities, outputs));
    for (Index j = 0; j < outputs; ++j)
      if ((probabilities[j] > T(0.5)) != (data_.y.at(row, j) == 1)) return false;
    return true;
  };
  // The weight of the right rows, or each target's squared error.
  const auto add_block = [&](Selection rows, Workspace& scratch, double* sums) {
    const Trace<T> trace =
        network_.read(data_.x, rows, input_, Purpose::prediction, scratch, this->x_name_);
    network_.forward(parameters, trace);
    const View<T> predictions = scratch.matrix<T>(rows.count, outputs);
    state_.to_predictions(trace.output(), predictions);
    for (Index i = 0; i < rows.count; ++i) {
      const double weight = samples.weight(rows[i]);
      if (classifies) sums[0] += weight * is_right(rows[i], predictions.row(i));
      for (Index j = 0; j < outputs && !classifies; ++j)
        sums[j] += weight * std::pow(predictions(i, j) - data_.y.at(rows[i], j), 2);
    }
  };
  const double work = network_.work_per_row();
  const Buffer<double> sums =
      sum_chunks(samples.size(), outputs, work, [&](Range chunk, double* sum) {
        walk_blocks(chunk, block_rows(work), [&](Range block, Workspace& scratch) {
          add_block(samples.rows().slice(block), scratch, sum);
        });
      });
  if (classifies) return sums[0] / samples.total_weight();
  const Moments moments = measure(data_.y, samples, Missing::refuse, this->y_name_);
  double total = 0;
  for (Index j = 0; j < outputs; ++j) {
    const double spread = moments.variance[j] * moments.weight[j];
    total += spread > 0 ? 1 - sums[j] / spread : sums[j] == 0;
  }
  return total / double(outputs);
}

template <class T>
Record MlpObjective<T>::request(const T* parameters, std::string_view wanted) const {
  MlpState<T> trial = state_;
  trial.parameters.values.assign(parameters, parameters + this->layout().size());
  Record arguments;
  trial.write(arguments);
  input_.write(arguments, "input");
  arguments.set_number("huber_delta", this->loss_.criterion.huber_delta);
  arguments.set_number("quantile", this->loss_.criterion.quantile);
  arguments.set_text("wanted", wanted);
  return arguments;
}

template <class T>
Buffer<double> MlpObjective<T>::sum_all(const T* parameters, bool with_gradient) const {
  if (!data_.samples.remote()) return Objective<T>::sum_all(parameters, with_gradient);
  // A record holds only finite weights. A trial step that overflowed is rejected for its loss.
  const Index size = this->layout().size();
  if (!std::all_of(parameters, parameters + size, [](T value) { return std::isfinite(value); }))
    return Buffer<double>(size + 1, std::nan(""));
  return mlp_pass<T>.sum(data_.samples, request(parameters, with_gradient ? "gradient" : "loss"));
}

template <class T>
Buffer<double> MlpObjective<T>::jacobian_gram(const T* parameters) const {
  if (!data_.samples.remote()) return Objective<T>::jacobian_gram(parameters);
  return mlp_pass<T>.sum(data_.samples, request(parameters, "gram"));
}

template class MlpObjective<float>;
template class MlpObjective<double>;

}  // namespace ncfast
