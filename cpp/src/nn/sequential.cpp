#include <limits>
#include <ncfast/sequential.hpp>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/moments.hpp"
#include "io/fields.hpp"
#include "nn/custom_layer.hpp"
#include "nn/gradient_check.hpp"
#include "nn/objective.hpp"
#include "nn/plain_inputs.hpp"
#include "train/trainer.hpp"

namespace ncfast {

template <class T>
struct SequentialState {
  Network<T> network;
  /// That of a `Dense` last layer, which is applied with the loss.
  Activation output = Activation::identity;
  bool linear_output = false;
  Parameters<T> parameters;
  Scaling input, targets;
  Report report;
  std::optional<Index> n_threads;

  /// A layer's weights, with any biases as their last row.
  Segment weights_of(Index layer) const {
    require(layer >= 0 && layer < network.depth(), "layer must be from 0 to ", network.depth() - 1,
            "; got ", layer);
    Segment whole = network.layer(layer).weights;
    whole.rows += network.layer(layer).biases.rows;
    return whole;
  }
};

namespace {

bool is_size(Index size, Index least) { return size >= least && double(size) <= size_bounds.high; }

void require_inputs(const Table& x, Index inputs, const char* name) {
  require(x.cols == inputs, name, " has ", x.cols, " features, but the network has ", inputs,
          " inputs");
}

}  // namespace

/// A network and a loss: checks rows against both, and makes objectives of them.
template <class T>
class LossOnRows {
 public:
  LossOnRows(SequentialState<T>& state, typename Sequential<T>::AnyLoss loss)
      : state_(state), loss_{{state.output, loss.built_in}, loss.custom} {
    require(unsigned(loss.built_in) <= unsigned(Loss::poisson), "unknown loss");
    if (!loss.custom) require_defined(loss.built_in, state.output);
  }

  Dataset rows(const Table& x, const Table& y, const Table& weights, bool validation) const {
    const char *x_name = validation ? "X_val" : "X", *y_name = validation ? "y_val" : "y";
    require_cells(x, x_name);
    require_inputs(x, state_.network.size(0), x_name);
    require_targets(y, x.rows, y_name);
    Dataset data{x, y, Samples(x.rows, weights), {}, {}};
    if (loss_.custom) return data;
    if (state_.output == Activation::softmax && y.cols == 1) {
      data.classes.values.resize(outputs());
      std::iota(data.classes.values.begin(), data.classes.values.end(), 0);
      data.y = encode_labels(y, data.samples, data.classes, y_name);
      return data;
    }
    require(y.cols == outputs(), y_name, " has ", y.cols, " columns, but the network has ",
            outputs(), " outputs");
    require_reachable(data, y_name);
    return data;
  }

  /// Gives a new state its scalings, and room for its weights.
  void start(const Dataset& data, const GradientOptions& options) const {
    state_.parameters = Parameters<T>(state_.parameters.layout, options.random_state);
    state_.input =
        options.standardize ? measure(data.x, data.samples).standardizing() : Scaling(data.x.cols);
    state_.targets =
        options.standardize && state_.linear_output && !loss_.custom
            ? measure(data.y, data.samples, Missing::refuse, "y").standardizing_targets()
            : Scaling(outputs());
  }

  /// A user's loss reads its targets unscaled, so the outputs must be so too.
  const Scaling& target_scaling(const Dataset& data) {
    if (!loss_.custom) return state_.targets;
    unscaled_ = Scaling(data.y.cols);
    const Scaling plain(outputs());
    require(state_.targets.mean() == plain.mean() && state_.targets.scale() == plain.scale(),
            "this network was fitted to scaled targets, so a loss of your own cannot go on from "
            "it; fit it with standardize=false");
    return unscaled_;
  }

  NetworkObjective<T> objective(const Dataset& data, bool validation) {
    return {state_.network,
            state_.parameters.layout,
            state_.input,
            target_scaling(data),
            data,
            loss_,
            {},
            validation};
  }

 private:
  Index outputs() const { return state_.network.last().units; }

  void require_reachable(const Dataset& data, const char* name) const {
    const bool probabilities = loss_.criterion.loss == Loss::log_loss;
    if (!probabilities && loss_.criterion.loss != Loss::poisson) return;
    for (Index i = 0; i < data.samples.size(); ++i) {
      const Index row = data.samples.rows()[i];
      double sum = 0;
      for (Index j = 0; j < data.y.cols; ++j) {
        const double target = data.y.at(row, j);
        require(target >= 0 && (!probabilities || target <= 1), name, " must ",
                probabilities ? "lie in [0, 1] for the log loss" : "not be negative for counts",
                "; got ", target, " at row ", row);
        sum += target;
      }
      require(state_.output != Activation::softmax || std::abs(sum - 1) < 1e-3, "each row of ",
              name, " must sum to 1 for softmax outputs; row ", row, " sums to ", sum);
    }
  }

  SequentialState<T>& state_;
  OutputLoss<T> loss_;
  Scaling unscaled_;
};

template <class T>
Sequential<T>::Sequential(Index inputs) : sizes_{inputs} {
  require(is_size(inputs, 1), "a network needs from 1 to 2^24 inputs; got ", inputs);
}

template <class T>
Sequential<T>& Sequential<T>::append(AnyLayer layer) {
  const Dense* dense = std::get_if<Dense>(&layer);
  const LayerShape shape =
      dense ? LayerShape{dense->units} : std::get<1>(layer)->shape(n_outputs());
  require(
      is_size(shape.outputs, 1) && is_size(shape.weight_rows, 0) && is_size(shape.weight_cols, 0),
      "layer ", layers_.size(), " has ", shape.outputs, " outputs and ", shape.weight_rows, " x ",
      shape.weight_cols, " weights of its own, but needs an output, and sizes up to 2^24");
  require(!dense || has_trait(dense->activation, ActivationInfo::hidden) ||
              has_trait(dense->activation, ActivationInfo::output),
          "layer ", layers_.size(), " has an unknown activation");
  if (const Dense* below = layers_.empty() ? nullptr : std::get_if<Dense>(&layers_.back()))
    require(has_trait(below->activation, ActivationInfo::hidden), "no layer can follow '",
            activation_table[int(below->activation)].name, "' units");
  layers_.push_back(std::move(layer));
  sizes_.push_back(shape.outputs);
  state_ = nullptr;
  return *this;
}

template <class T>
SequentialState<T> Sequential<T>::build() const {
  SequentialState<T> state;
  Layout<T>& layout = state.parameters.layout;
  for (Index l = 0; l < length(layers_); ++l) {
    const Dense* dense = std::get_if<Dense>(&layers_[l]);
    const bool top = l + 1 == length(layers_);
    if (dense)
      state.network.add_dense(layout, "", sizes_[l], dense->units,
                              top ? Activation::identity : dense->activation);
    else
      state.network.add(adapt_layer(std::get<1>(layers_[l]), sizes_[l], layout, join("own_", l)));
    if (dense && top) state.output = dense->activation;
    state.linear_output = dense && dense->activation == Activation::identity;
  }
  require(layout.count() > 0, "the network has no weights; add a layer that has some");
  return state;
}

template <class T>
const SequentialState<T>& Sequential<T>::state() const {
  require(fitted(), "this Sequential is not fitted yet; call fit first");
  return *state_;
}

template <class T>
Report Sequential<T>::fit(const Table& x, const Table& y, AnyLoss loss,
                          const GradientOptions& options, const Table& sample_weight,
                          const Validation& validation) {
  require_plain_inputs(checked_options(options), "Sequential");
  const Start start = fitted() && options.warm_start ? Start::warm : Start::fresh;
  SequentialState<T> next = start == Start::warm ? *state_ : build();
  next.n_threads = options.n_threads;
  LossOnRows<T> problem(next, loss);
  Dataset data = problem.rows(x, y, sample_weight, false);
  if (validation.x.given() || validation.y.given()) {
    require(validation.y.cols == y.cols, "y_val has ", validation.y.cols, " columns, but y has ",
            y.cols);
    data.validation = std::make_shared<const Dataset>(
        problem.rows(validation.x, validation.y, validation.sample_weight, true));
  }
  SolverDefaults defaults;
  defaults.solver = options.solver.value_or(options.evidence ? Solver::lm : Solver::adam);

  with_threads(options.n_threads, 100 * double(x.rows) * next.network.work_per_row(), [&] {
    if (start == Start::fresh) problem.start(data, options);
    const RowUse use{options.shuffle && uses_minibatches(defaults.solver), options.early_stopping,
                     options.validation_fraction};
    const FitRows rows = divide_rows<T>(data, use, start, next.parameters.split_seed);
    const NetworkObjective<T> watched = problem.objective(rows.validation, bool(data.validation));
    const NetworkObjective<T> training = problem.objective(rows.training, false);
    Task<T> task{training, rows.validates() ? &watched : nullptr, {}};
    if (start == Start::fresh)
      task.initialise = [&](Parameters<T>& p) { next.network.initialise(p.data(), p.random); };
    minimise(task, options, defaults, start, next.parameters, next.report);
  });
  state_ = std::make_shared<const SequentialState<T>>(std::move(next));
  return state_->report;
}

template <class T>
double Sequential<T>::check_gradient(const Table& x, const Table& y, AnyLoss loss) const {
  SequentialState<T> at = fitted() ? *state_ : build();
  LossOnRows<T> problem(at, loss);
  const Dataset data = problem.rows(x, y, {}, false);
  double error = 0;
  with_threads(1, 0, [&] {
    if (!fitted()) {
      Random fixed;
      problem.start(data, {});
      at.network.initialise(at.parameters.data(), fixed);
    }
    error = gradient_error(problem.objective(data, false), at.parameters.values,
                           std::numeric_limits<T>::epsilon());
  });
  return error;
}

template <class T>
void Sequential<T>::evaluate(const Table& x, Selection rows, View<T> out,
                             Workspace& scratch) const {
  const SequentialState<T>& fit = state();
  require_inputs(x, n_inputs(), "X");
  require(out.rows == rows.count && out.cols == n_outputs(), "out has the wrong shape");
  const Workspace::Frame frame(scratch);
  const View<T> net = fit.network.net_inputs(fit.parameters.data(), x, rows, fit.input, scratch);
  if (fit.output != Activation::identity) kernels<UnitKernels<T>>().activate(fit.output, net);
  fit.targets.undo(net, out);
}

template <class T>
Array<T> Sequential<T>::predict_array(const Table& x) const {
  const double work = work_per_row();
  require_inputs(x, n_inputs(), "X");
  require_memory(double(x.rows) * double(n_outputs()) * sizeof(T), "the result",
                 "pass fewer rows at once");
  Array<T> out(x.rows, n_outputs());
  with_threads(state_->n_threads, double(x.rows) * work, [&] {
    for_blocks(x.rows, work, [&](Range block, Workspace& scratch) {
      evaluate(x, block, out.view().slice(block), scratch);
    });
  });
  return out;
}

template <class T>
double Sequential<T>::work_per_row() const {
  return state().network.work_per_row();
}

template <class T>
Array<T> Sequential<T>::weights(Index layer) const {
  return Array<T>(state().parameters[state().weights_of(layer)]);
}

template <class T>
void Sequential<T>::set_weights(Index layer, const Array<T>& values) {
  SequentialState<T> next = state();
  const Segment whole = next.weights_of(layer);
  require(values.rows() == whole.rows && values.cols() == whole.cols, "layer ", layer, " has ",
          whole.rows, " x ", whole.cols, " weights; got ", values.rows(), " x ", values.cols());
  for (const T value : values) require(std::isfinite(value), "weights must be finite; got ", value);
  copy(values.view(), next.parameters[whole]);
  next.parameters.reset_moments();
  state_ = std::make_shared<const SequentialState<T>>(std::move(next));
}

template <class T>
Record Sequential<T>::record() const {
  Record record;
  state().parameters.write(record);
  state().input.write(record, "input");
  state().targets.write(record, "target");
  return record;
}

template <class T>
void Sequential<T>::restore(const Record& record) {
  SequentialState<T> next = build();
  next.parameters = Parameters<T>::read(record, next.parameters.layout);
  next.input = Scaling::read(record, "input", n_inputs());
  next.targets = Scaling::read(record, "target", n_outputs());
  state_ = std::make_shared<const SequentialState<T>>(std::move(next));
}

template class Sequential<float>;
template class Sequential<double>;

}  // namespace ncfast
