#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "kernels/units.hpp"
#include "linalg/eigen.hpp"
#include "models/linear/learner.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

const Names rule_names{"widrow_hoff", "delta", "correlation", "outstar"};
const Names unit_names{"identity", "logistic", "tanh"};

// Maps the range of the targets, and the one that `earlier` mapped, onto that of the units.
Scaling spanning(const Dataset& data, Activation unit, const Scaling& earlier) {
  const double floor = unit == Activation::tanh ? -1 : 0;
  std::vector<double> mean, scale;
  for (Index j = 0; j < data.y.cols; ++j) {
    double low = earlier.size() > 0 ? earlier.undo(floor, j) : data.y.at(data.samples.rows()[0], j);
    double high = earlier.size() > 0 ? earlier.undo(1, j) : low;
    for (Index i = 0; i < data.samples.size(); ++i) {
      const double target = data.y.at(data.samples.rows()[i], j);
      low = std::min(low, target);
      high = std::max(high, target);
    }
    scale.push_back((high > low ? high - low : 1e-12 * std::abs(low) + 1e-100) / (1 - floor));
    mean.push_back(low - floor * scale.back());
  }
  return Scaling(std::move(mean), std::move(scale));
}

// A negative input drives an outstar's weight away from the target, without bound.
void require_no_negative_input(const Dataset& data, const Scaling& input) {
  for_blocks(data.samples.size(), 40.0 * double(data.x.cols), [&](Range block, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    const View<double> x = gather<double>(data.x, rows, input, scratch);
    for (Index i = 0; i < x.rows; ++i)
      for (Index j = 0; j < x.cols; ++j)
        require(x(i, j) >= 0, "Negative values in data: the outstar rule needs inputs >= 0, but X ",
                "has a negative one at row ", rows[i], ", column ", j);
  });
}

}  // namespace

void SingleLayerOptions::describe(Fields& fields) {
  OnlineOptions::describe(fields);
  fields.plain("rule", rule, rule_names);
  fields.plain("activation", activation, Names{"", "logistic", "tanh"});
  fields.automatic("learning_rate", learning_rate, above(0));
  fields.automatic("fit_intercept", fit_intercept);
  fields.automatic("standardize", standardize);
}

template <class T>
struct SingleLayerRegressor<T>::State {
  SupervisedRule rule = SupervisedRule::widrow_hoff;
  Activation activation = Activation::identity;
  Affine<T> layer;
  Scaling targets;
  Learner<T> learner;
  Moments target_moments;
  double squares_seen = 0;  ///< The summed squared lengths of the rows of all passes.

  bool has_bias() const { return learner.weights.cols() > length(learner.inputs.mean); }

  // Sets the scalings, or moves those of a stream without changing what it has learnt.
  void follow(const Dataset& data, bool standardize, Scaling& input) {
    const bool center = standardize && has_bias() && rule != SupervisedRule::outstar;
    const bool linear = activation == Activation::identity;
    const Scaling new_input = scaling_for(learner.inputs, center, standardize);
    const Scaling new_targets = standardize && !linear ? spanning(data, activation, targets)
                                : center ? target_moments.standardizing_targets()
                                         : scaling_for(target_moments, false, standardize);
    const View<T> weights = learner.weights.view();
    if (input.size() > 0 && rule != SupervisedRule::outstar) reexpress(weights, input, new_input);
    for (Index unit = 0; linear && unit < targets.size(); ++unit) {
      for (Index i = 0; i < weights.cols; ++i)
        weights(unit, i) = T(weights(unit, i) * targets.scale()[unit] / new_targets.scale()[unit]);
      if (center) weights(unit, input.size()) += T(new_targets.apply(targets.mean()[unit], unit));
    }
    input = new_input;
    targets = new_targets;
  }

  // The loss of zero weights.
  double untrained_loss() const {
    std::vector<double> resting = targets.mean();
    if (activation == Activation::logistic)
      for (Index j = 0; j < targets.size(); ++j) resting[j] = targets.undo(0.5, j);
    return mean_squared_length(target_moments, Scaling(resting, targets.scale())) / 2;
  }

  // The correlation rule only adds. At a rate of rank / sum of |x|^2, for all rows so far, it
  // recalls orthogonal patterns of one length exactly, and is the least-squares fit to white
  // inputs.
  void normalise_for(double coming_squares, Index rows) {
    squares_seen += coming_squares;
    if (squares_seen == 0) return;
    auto weights = map(learner.weights);
    const double patterns = std::max(target_moments.weight[0], double(rows));
    const double rate = std::min(patterns, double(weights.cols())) / squares_seen;
    const double before = std::exchange(learner.rate, rate);
    if (before > 0) weights *= T(rate / before);
  }

  // `squares` is the mean squared length of the rows of `data`.
  void train(const SingleLayerPlan& plan, const Dataset& data, const Scaling& input, double squares,
             Driver& driver, Report& report) {
    if (!plan.normalises) learner.rate = plan.rate;
    const auto pass = [&] {
      if (plan.normalises)
        normalise_for(squares * data.samples.total_weight(), data.samples.size());
      return learner.pass(plan, data, input, &targets);
    };
    learner.settle(driver, plan, data, untrained_loss(), pass, report);
    layer = learner.layer();
  }
};

template <class T>
void SingleLayerRegressor<T>::train(const Dataset& data, Start start) {
  const SingleLayerOptions& options = this->options;
  const SupervisedRule rule = options.rule;
  const bool fresh = !this->fitted();
  const SingleLayerPlan shape =
      plan_single_layer(options, {data.samples.size(), data.x.cols}, data.y.cols, start);
  require(!data.validation, "SingleLayerRegressor takes no validation set");
  State next = fresh ? State{} : *state_;
  if (fresh) {
    next.rule = rule;
    next.activation = shape.activation;
    next.learner.allocate(shape, data.x.cols);
  }
  next.learner.require_same(rule == next.rule && shape.activation == next.activation, shape,
                            data.x.cols);

  const Moments inputs = measure(data.x, data.samples);
  if (start != Start::warm)
    next.target_moments.merge(measure(data.y, data.samples, Missing::refuse, "y"));
  if (next.learner.observe(inputs, start))
    next.follow(data, options.standardize.value_or(corrects_errors(rule)), this->input_);
  if (rule == SupervisedRule::outstar && !options.learning_rate)
    require_no_negative_input(data, this->input_);

  const SingleLayerPlan plan =
      plan_single_layer(options, next.learner.summary(data, this->input_), data.y.cols, start);
  const Dataset rows = options.shuffle ? ready_to_shuffle(data) : data;
  Driver driver(options, plan.limits, start == Start::partial);
  const double squares = mean_squared_length(inputs, this->input_) + plan.bias;
  Report& report = this->report_;
  state_ = fit_layer(driver, fresh, options, std::move(next), report, [&](State& run, Report& own) {
    run.train(plan, rows, this->input_, squares, driver, own);
  });
  if (plan.rule == Rule::correlation && !options.max_iter) {
    report.converged = true;
    report.stop_reason = "one_pass";
  }
  const double untrained = state_->untrained_loss();
  require(!plan.tolerable_loss || report.loss <= *plan.tolerable_loss * untrained + 1e-12,
          "the fit diverged: its loss is ", report.loss, ", against ", untrained,
          " untrained; lower the learning_rate");
}

template <class T>
auto SingleLayerRegressor<T>::state() const -> const State& {
  this->require_fitted();
  return *state_;
}

template <class T>
LinearMap SingleLayerRegressor<T>::weights() const {
  LinearMap map = state().layer.in_raw_units(this->input_);
  if (state_->activation != Activation::identity) return map;
  for (Index unit = 0; unit < map.coef.rows(); ++unit) {
    map.coef.eigen().row(unit) *= state_->targets.scale()[unit];
    map.intercept[unit] = state_->targets.undo(map.intercept[unit], unit);
  }
  return map;
}

template <class T>
const Scaling& SingleLayerRegressor<T>::target_scaling() const {
  return state().targets;
}

template <class T>
double SingleLayerRegressor<T>::learning_rate() const {
  return state().learner.rate;
}

template <class T>
double SingleLayerRegressor<T>::work_per_row() const {
  return state().layer.work_per_row();
}

template <class T>
void SingleLayerRegressor<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                                       Workspace& scratch) const {
  const View<T> net = state().layer.apply(gather<T>(x, rows, this->input_, scratch), scratch);
  kernels<UnitKernels<T>>().activate(state_->activation, net);
  state_->targets.undo(net, out);
}

template <class T>
void SingleLayerRegressor<T>::write_state(Record& record) const {
  Regressor<T>::write_state(record);
  record.set_text("rule", name_of(state_->rule, rule_names));
  record.set_text("activation", name_of(state_->activation, unit_names));
  state_->layer.write(record, "output");
  state_->targets.write(record, "target");
  Record training = state_->learner.record();
  training.set_child("targets", state_->target_moments.record());
  training.set_number("squares_seen", state_->squares_seen);
  record.set_child("training", std::move(training));
}

template <class T>
void SingleLayerRegressor<T>::read_state(const Record& record) {
  Regressor<T>::read_state(record);
  const Record& training = record.child("training");
  const Index units = this->n_outputs_, features = this->n_features();
  state_ = std::make_shared<const State>(
      State{SupervisedRule(read_choice(record, "rule", rule_names)),
            Activation(read_choice(record, "activation", unit_names)),
            Affine<T>::read(record, "output", features, units),
            Scaling::read(record, "target", units), Learner<T>::read(training, units, features),
            Moments::read(training.child("targets"), units), training.number("squares_seen")});
}

template class SingleLayerRegressor<float>;
template class SingleLayerRegressor<double>;

}  // namespace ncfast
