#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "io/fields.hpp"
#include "linalg/eigen.hpp"
#include "models/linear/learner.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Names multiclass_names{"ovr"sv, "ovo"sv, "argmax"sv};

// Novikoff's argument, backwards. If a margin separates the classes, every correction moves the
// weights that far towards the separating ones. So weights that have gone nowhere after many
// corrections prove that no margin worth looking for exists.
template <class T>
class MarginBound {
 public:
  MarginBound(const Learner<T>& learner, const PerceptronPlan& plan)
      : learner_(learner), plan_(plan), start_(learner.weights) {}

  /// Takes note of a pass whose wrong rows had this summed weight.
  bool hopeless_after(double wrong) {
    corrections_ += learner_.rate * wrong;
    const double squares =
        (map(learner_.weights) - map(start_)).template cast<double>().squaredNorm();
    const double widest = std::sqrt(double(start_.rows()) * squares) / corrections_;
    // Any stretch of passes gives a bound. A later one leaves out the weights' early growth.
    if (++passes_ == next_start_) {
      start_ = learner_.weights;
      corrections_ = 0;
      next_start_ *= 4;
    }
    return passes_ >= plan_.least_passes && widest < plan_.least_margin;
  }

 private:
  const Learner<T>& learner_;
  const PerceptronPlan& plan_;
  PaddedMatrix<T> start_;
  double corrections_ = 0;
  Index passes_ = 0, next_start_ = 4;
};

}  // namespace

void PerceptronOptions::describe(Fields& fields) {
  OnlineOptions::describe(fields);
  fields.plain("multiclass", multiclass, multiclass_names);
  fields.plain("keep", keep, Names{"best", "last", "average"});
  fields.plain("eta0", eta0, above(0));
  fields.plain("fit_intercept", fit_intercept);
  fields.optional("penalty", penalty, Names{"l2", "l1", "elasticnet"});
  fields.plain("alpha", alpha, at_least(0));
  fields.plain("l1_ratio", l1_ratio, at_least(0).at_most(1));
  fields.plain("early_stopping", early_stopping);
  fields.plain("validation_fraction", validation_fraction, above(0).below(1));
  fields.plain("balance_classes", balance_classes);
}

template <class T>
struct Perceptron<T>::State {
  Multiclass scheme = Multiclass::ovr;
  Index classes = 0;
  Affine<T> layer;  ///< The weights that were kept.
  Learner<T> learner;
  PaddedMatrix<double> average;  ///< Of the learner's weights.
  std::uint64_t split_seed = 0;

  template <class Rows>
  View<T> scores(const Affine<T>& units, const Rows& x, Workspace& scratch) const {
    const View<T> net = units.apply(x, scratch);
    if (scheme != Multiclass::ovo) return net;
    const View<T> votes = scratch.matrix<T>(x.rows, classes);
    for (Index i = 0; i < x.rows; ++i)
      for (Index own = 0; own < classes; ++own) {
        T wins = 0, margin = 0;
        for (Index other = 0; other < classes; ++other) {
          if (other == own) continue;
          const T output = net(i, pair_unit(std::min(own, other), std::max(own, other), classes));
          wins += T((output > 0) == (own > other));
          margin += own > other ? output : -output;
        }
        votes(i, own) = wins + margin / (3 * (std::abs(margin) + 1));
      }
    return votes;
  }

  // The error rate of each candidate, from one reading of the rows.
  Buffer<double> errors(const std::vector<Affine<T>>& candidates, const Dataset& data) const {
    const double work =
        (double(candidates.size()) * layer.work_per_row() + 40.0 * double(data.x.cols)) *
        product_share(data.x, data.scaling());
    Buffer<double> rates =
        sum_blocks(data.samples.size(), length(candidates), work,
                   [&](Range block, double* sums, Workspace& scratch) {
                     const Selection rows = data.samples.rows().slice(block);
                     with_rows<T>(data.x, rows, data.scaling(), scratch, [&](const auto& x) {
                       for (const Affine<T>& candidate : candidates) {
                         const View<T> score = scores(candidate, x, scratch);
                         for (Index i = 0; i < rows.count; ++i)
                           *sums += data.samples.weight(rows[i]) *
                                    (best_class(score.row(i), score.cols) != data.code(rows[i]));
                         ++sums;
                       }
                     });
                   });
    for (double& rate : rates) rate /= data.samples.total_weight();
    return rates;
  }

  // A change that comes after t of a pass's n rows is missing from t of the n weights averaged,
  // so their sum is n times the last ones, less the changes times t.
  double pass(const RulePlan& plan, const Dataset& data) {
    PaddedMatrix<T> lag(average.rows(), average.cols());
    const double mistakes = learner.pass(plan, data, nullptr, lag.view());
    const double rows = double(data.samples.size());
    auto mean = map(average);
    const auto last = map(learner.weights);
    mean += (rows * (last.template cast<double>() - mean) - map(lag).template cast<double>()) /
            learner.rows_seen;
    return mistakes;
  }

  // `least_error` is that of `layer`, when the best are kept.
  void keep_weights(Keep keep, const Dataset& data, double& least_error) {
    std::vector<Affine<T>> candidates;
    if (keep != Keep::average) candidates.push_back(learner.layer());
    if (keep != Keep::last) candidates.emplace_back(average.view(), learner.features);
    require(std::isfinite(map(average).sum()) && candidates.back().finite(),
            "the weights diverged; lower eta0, or standardize the data");
    if (keep != Keep::best) {
      layer = std::move(candidates[0]);
      return;
    }
    const Buffer<double> error = errors(candidates, data);
    const bool averaged = error[1] <= error[0];
    if (error[averaged] > least_error) return;
    least_error = error[averaged];
    layer = candidates[averaged];
  }

  void train(const PerceptronPlan& plan, const FitRows& rows, Start start, Driver& driver,
             Report& report) {
    const Dataset& data = rows.training;
    const Keep keep = plan.keep;
    double least_error = keep == Keep::best && start == Start::warm ? errors({layer}, data)[0] : 1;
    double mistakes = 1;
    MarginBound<T> margin(learner, plan);
    learner.rate = plan.rate;

    Loop loop;
    loop.pass = [&](Index) {
      mistakes = pass(plan, data);
      keep_weights(keep, data, least_error);
      if (mistakes == 0) return Pass{0, plan.stops_when_separated ? "separated" : nullptr};
      const double wrong = mistakes * data.samples.total_weight();
      return Pass{mistakes,
                  plan.least_margin > 0 && margin.hopeless_after(wrong) ? "inseparable" : nullptr};
    };
    loop.signature = [&] { return signature_of(data); };
    if (rows.validates())
      stop_early(loop, layer, [&] { return errors({layer}, rows.validation)[0]; });
    driver.run(loop, report);
    report.converged = mistakes == 0;
    if (keep == Keep::best && !loop.validation_loss) report.loss = least_error;
  }
};

template <class T>
InputPolicy Perceptron<T>::input_policy() const {
  return plan_inputs(this->options);
}

template <class T>
void Perceptron<T>::rescale(const Rescaling& move) {
  State next = *state_;
  reexpress(next.learner.weights.view(), move.weights_from, move.to);
  reexpress(next.average.view(), move.weights_from, move.to);
  next.layer = next.learner.layer();
  state_ = std::make_shared<const State>(std::move(next));
}

template <class T>
void Perceptron<T>::train(const Dataset& data, Start start) {
  const PerceptronOptions& options = this->options;
  const bool fresh = !this->fitted();
  const Index classes = data.classes.size(), features = data.x.cols;
  State next = fresh ? State{} : *state_;
  Learner<T>& learner = next.learner;
  const PerceptronPlan plan =
      plan_perceptron(options, summarise_inputs(data), classes, data.validation != nullptr, start);
  if (fresh) {
    learner.allocate(plan, features);
    next.scheme = plan.scheme;
    next.classes = classes;
    next.layer = learner.layer();
    next.average = PaddedMatrix<double>(plan.units, learner.weights.cols());
    next.split_seed = Random::from_seed(options.random_state).state();
  }
  learner.require_same(plan.scheme == next.scheme, plan);
  const FitRows rows = divide_rows<T>(data, plan.rows, start, next.split_seed);
  Driver driver(options, plan.limits, start == Start::partial);
  state_ =
      fit_layer(driver, fresh, options, std::move(next), this->report_,
                [&](State& run, Report& report) { run.train(plan, rows, start, driver, report); });
}

template <class T>
auto Perceptron<T>::state() const -> const State& {
  this->require_fitted();
  return *state_;
}

template <class T>
LinearMap Perceptron<T>::weights() const {
  return state().layer.in_raw_units(this->input_);
}

template <class T>
double Perceptron<T>::samples_seen() const {
  return state().learner.rows_seen;
}

template <class T>
Index Perceptron<T>::output_size(Output output) const {
  return output == Output::scores ? perceptron_units(Multiclass::ovr, this->classes_.size()) : 0;
}

template <class T>
double Perceptron<T>::work_per_row() const {
  return state().layer.work_per_row();
}

template <class T>
void Perceptron<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                             Workspace& scratch) const {
  with_rows<T>(x, rows, this->input_, scratch, [&](const auto& block) {
    copy(state().scores(state().layer, block, scratch), out);
  });
}

template <class T>
void Perceptron<T>::write_state(Record& record) const {
  Classifier<T>::write_state(record);
  record.set_text("multiclass", name_of(state_->scheme, multiclass_names));
  state_->layer.write(record, "output");
  Record training = state_->learner.record();
  training.set_array("average", state_->average.view());
  training.set_vector("split_seed", std::vector<std::uint64_t>{state_->split_seed});
  record.set_child("training", std::move(training));
}

template <class T>
void Perceptron<T>::read_state(const Record& record) {
  Classifier<T>::read_state(record);
  const Record& training = record.child("training");
  State read;
  read.classes = this->classes_.size();
  read.scheme = Multiclass(read_choice(record, "multiclass", multiclass_names));
  require(read.classes > 2 || read.scheme == Multiclass::ovr, "two classes need 'multiclass' ovr");
  const Index units = perceptron_units(read.scheme, read.classes);
  read.layer = Affine<T>::read(record, "output", this->n_inputs(), units);
  read.learner = Learner<T>::read(training, units, this->n_inputs());
  read.average = PaddedMatrix<double>(
      training.array<double>("average", {units, read.learner.weights.cols()}).view());
  read.split_seed = training.vector<std::uint64_t>("split_seed", 1)[0];
  state_ = std::make_shared<const State>(std::move(read));
}

template class Perceptron<float>;
template class Perceptron<double>;

}  // namespace ncfast
