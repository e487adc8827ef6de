#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "io/fields.hpp"
#include "kernels/units.hpp"
#include "linalg/eigen.hpp"
#include "models/linear/learner.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Names rule_names{"widrow_hoff"sv, "delta"sv, "correlation"sv, "outstar"sv};
constexpr Names unit_names{"identity"sv, "logistic"sv, "tanh"sv};

// Maps the range of the targets, and the one that `earlier` mapped, onto that of the units.
Scaling spanning(const Moments& targets, Activation unit, const Scaling& earlier) {
  const double floor = unit == Activation::tanh ? -1 : 0;
  std::vector<double> mean, scale;
  for (Index j = 0; j < length(targets.mean); ++j) {
    double low = targets.low[j], high = targets.high[j];
    if (earlier.size() > 0) {
      low = std::min(low, earlier.undo(floor, j));
      high = std::max(high, earlier.undo(1, j));
    }
    scale.push_back((high > low ? high - low : 1e-12 * std::abs(low) + 1e-100) / (1 - floor));
    mean.push_back(low - floor * scale.back());
  }
  return Scaling(std::move(mean), std::move(scale));
}

// A negative input drives an outstar's weight away from the target, without bound.
void require_no_negative_input(const Dataset& data) {
  for_blocks(data.samples.size(), 40.0 * double(data.x.cols), [&](Range block, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    const View<double> x = gather<double>(data.x, rows, data.scaling(), scratch);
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
  RunningMoments seen_targets;
  double squares_seen = 0;  ///< The summed squared lengths of the rows of all passes.

  // Sets the targets' scaling, or moves that of a stream without changing what linear units give.
  void follow_targets(const Moments& moments, const InputPolicy& policy) {
    const bool linear = activation == Activation::identity;
    const Moments& seen = seen_targets.adopted();
    const Scaling moved = policy.scale && !linear ? spanning(moments, activation, targets)
                          : policy.center         ? seen.standardizing_targets()
                                                  : seen.scaling(false, policy.scale);
    auto weights = map(learner.weights);
    const bool shifts = policy.center && weights.cols() > learner.features;
    for (Index unit = 0; linear && unit < targets.size(); ++unit) {
      weights.row(unit) *= T(targets.scale()[unit] / moved.scale()[unit]);
      if (shifts) weights(unit, learner.features) += T(moved.apply(targets.mean()[unit], unit));
    }
    targets = moved;
  }

  // The loss of zero weights.
  double untrained_loss() const {
    std::vector<double> resting = targets.mean();
    if (activation == Activation::logistic)
      for (Index j = 0; j < targets.size(); ++j) resting[j] = targets.undo(0.5, j);
    return mean_squared_length(seen_targets.all(), Scaling(resting, targets.scale())) / 2;
  }

  // The correlation rule only adds. At a rate of rank / sum of |x|^2, for all rows so far, it
  // recalls orthogonal patterns of one length exactly, and is the least-squares fit to white
  // inputs.
  void normalise_for(double coming_squares, Index rows) {
    squares_seen += coming_squares;
    if (squares_seen == 0) return;
    auto weights = map(learner.weights);
    const double patterns = std::max(seen_targets.all().weight[0], double(rows));
    const double rate = std::min(patterns, double(weights.cols())) / squares_seen;
    const double before = std::exchange(learner.rate, rate);
    if (before > 0) weights *= T(rate / before);
  }

  void train(const SingleLayerPlan& plan, const Dataset& data, Driver& driver, Report& report) {
    const double squares = mean_squared_length(data.inputs->moments, data.scaling()) + plan.bias;
    if (!plan.normalises) learner.rate = plan.rate;
    const auto pass = [&] {
      if (plan.normalises)
        normalise_for(squares * data.samples.total_weight(), data.samples.size());
      return learner.pass(plan, data, &targets);
    };
    learner.settle(driver, plan, data, untrained_loss(), pass, report);
    layer = learner.layer();
  }
};

template <class T>
InputPolicy SingleLayerRegressor<T>::input_policy() const {
  return plan_inputs(this->options);
}

// An outstar's weights are targets, whatever the scale of its inputs.
template <class T>
void SingleLayerRegressor<T>::rescale(const Rescaling& move) {
  if (state_->rule == SupervisedRule::outstar) return;
  State next = *state_;
  reexpress(next.learner.weights.view(), move.weights_from, move.to);
  next.layer = next.learner.layer();
  state_ = std::make_shared<const State>(std::move(next));
}

template <class T>
void SingleLayerRegressor<T>::train(const Dataset& data, Start start) {
  const SingleLayerOptions& options = this->options;
  const SupervisedRule rule = options.rule;
  const bool fresh = !this->fitted();
  const SingleLayerPlan plan =
      plan_single_layer(options, summarise_inputs(data), data.y.cols, start);
  require(!data.validation, "SingleLayerRegressor takes no validation set");
  State next = fresh ? State{} : *state_;
  if (fresh) {
    next.rule = rule;
    next.activation = plan.activation;
    next.learner.allocate(plan, data.x.cols);
  }
  next.learner.require_same(rule == next.rule && plan.activation == next.activation, plan);

  const Moments targets = measure(data.y, data.samples, Missing::refuse, "y");
  if (next.seen_targets.add(targets, start)) next.follow_targets(targets, input_policy());
  if (rule == SupervisedRule::outstar && !options.learning_rate) require_no_negative_input(data);

  const Dataset rows = options.shuffle ? ready_to_shuffle(data) : data;
  Driver driver(options, plan.limits, start == Start::partial);
  Report& report = this->report_;
  state_ = fit_layer(driver, fresh, options, std::move(next), report,
                     [&](State& run, Report& own) { run.train(plan, rows, driver, own); });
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
  const View<T> net = with_rows<T>(x, rows, this->input_, scratch, [&](const auto& block) {
    return state().layer.apply(block, scratch);
  });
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
  training.set_child("targets", state_->seen_targets.record());
  training.set_number("squares_seen", state_->squares_seen);
  record.set_child("training", std::move(training));
}

template <class T>
void SingleLayerRegressor<T>::read_state(const Record& record) {
  Regressor<T>::read_state(record);
  const Record& training = record.child("training");
  const Index units = this->n_outputs_, features = this->n_inputs();
  state_ = std::make_shared<const State>(State{
      SupervisedRule(read_choice(record, "rule", rule_names)),
      Activation(read_choice(record, "activation", unit_names)),
      Affine<T>::read(record, "output", features, units), Scaling::read(record, "target", units),
      Learner<T>::read(training, units, features),
      RunningMoments::read(training.child("targets"), units), training.number("squares_seen")});
}

template class SingleLayerRegressor<float>;
template class SingleLayerRegressor<double>;

}  // namespace ncfast
