#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/classes.hpp"
#include "models/linear/learner.hpp"
#include "train/names.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

const Names multiclass_names{"ovr", "ovo", "argmax"};

Index count_units(Multiclass scheme, Index classes) {
  if (classes == 2) return 1;
  return scheme == Multiclass::ovo ? classes * (classes - 1) / 2 : classes;
}

template <class T>
Lesson<T> lesson_for(const PerceptronOptions& options, Multiclass scheme, const Dataset& data) {
  Lesson<T> lesson;
  lesson.rule = scheme == Multiclass::ovr   ? Rule::perceptron_ovr
                : scheme == Multiclass::ovo ? Rule::perceptron_ovo
                                            : Rule::perceptron_argmax;
  lesson.classes = data.classes.size();
  if (!options.penalty) return lesson;
  const double l1 =
      options.penalty == Penalty::elasticnet ? options.l1_ratio : options.penalty == Penalty::l1;
  lesson.penalised = data.x.cols;
  lesson.shrink_share = T(std::min(1.0, options.eta0 * options.alpha * (1 - l1)));
  lesson.shrink_amount = T(options.eta0 * options.alpha * l1);
  return lesson;
}

// Mistakes need not fall from pass to pass before they end, so the limit is a budget of work.
Limits limits_for(const Dataset& data, bool validates) {
  const double work = std::max(1e3, double(data.x.cols) * double(data.classes.size()));
  return {Index(std::clamp(2e9 / (work * double(data.samples.size())), 20.0, 1e4)),
          validates ? 1e-3 : 0, 5, 1};
}

// Novikoff's argument, backwards. If a margin separates the classes, every correction moves the
// weights that far towards the separating ones. So weights that have gone nowhere after many
// corrections prove that no margin worth looking for exists.
template <class T>
class MarginBound {
 public:
  MarginBound(const Learner<T>& learner, const Scaling& input)
      : learner_(learner),
        start_(learner.weights),
        row_length_(std::sqrt(mean_squared_length(learner.inputs, input))) {}

  /// Takes note of a pass whose wrong rows had this summed weight.
  bool hopeless_after(double wrong) {
    constexpr Index least_passes = 10;     // The kept weights need these to settle.
    constexpr double least_margin = 1e-3;  // As a share of a typical row's length.
    corrections_ += learner_.rate * wrong;
    double squares = 0;
    for (Index unit = 0; unit < start_.rows(); ++unit)
      for (Index i = 0; i < start_.cols(); ++i)
        squares += std::pow(learner_.weights(unit, i) - start_(unit, i), 2);
    const double widest = std::sqrt(double(start_.rows()) * squares) / corrections_;
    // Any stretch of passes gives a bound. A later one leaves out the weights' early growth.
    if (++passes_ == next_start_) start_ = learner_.weights, corrections_ = 0, next_start_ *= 4;
    return passes_ >= least_passes && widest < least_margin * row_length_;
  }

 private:
  const Learner<T>& learner_;
  PaddedMatrix<T> start_;
  const double row_length_;
  double corrections_ = 0;
  Index passes_ = 0, next_start_ = 4;
};

// The rows to train on, and those held out, if any.
template <class T>
std::pair<Dataset, Dataset> split_rows(const PerceptronOptions& options, Dataset data, Start start,
                                       std::uint64_t seed) {
  require(!options.balance_classes || start != Start::partial,
          "partial_fit cannot know the class sizes that class_weight='balanced' needs");
  if (options.balance_classes) data.samples = balanced<T>(data);
  GradientOptions holding;
  holding.early_stopping = options.early_stopping;
  holding.validation_fraction = options.validation_fraction;
  const Split split = hold_out(holding, start, data, seed);
  const Dataset held_out = validation_rows(data, split);
  data.samples = split.training;
  return {data, held_out};
}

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

  View<T> scores(const Affine<T>& units, View<const T> x, Workspace& scratch) const {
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
  Buffer<double> errors(const std::vector<Affine<T>>& candidates, const Dataset& data,
                        const Scaling& input) const {
    const double work =
        double(candidates.size()) * layer.work_per_row() + 40.0 * double(data.x.cols);
    Buffer<double> rates =
        sum_blocks(data.samples.size(), length(candidates), work,
                   [&](Range block, double* sums, Workspace& scratch) {
                     const Selection rows = data.samples.rows().slice(block);
                     const View<T> x = gather<T>(data.x, rows, input, scratch);
                     for (const Affine<T>& candidate : candidates) {
                       const View<T> score = scores(candidate, x, scratch);
                       for (Index i = 0; i < rows.count; ++i)
                         *sums += data.samples.weight(rows[i]) *
                                  (best_class(score.row(i), score.cols) != data.code(rows[i]));
                       ++sums;
                     }
                   });
    for (double& rate : rates) rate /= data.samples.total_weight();
    return rates;
  }

  // A change that comes after t of a pass's n rows is missing from t of the n weights averaged,
  // so their sum is n times the last ones, less the changes times t.
  double pass(Lesson<T> lesson, const Dataset& data, const Scaling& input, bool shuffle) {
    PaddedMatrix<T> lag(average.rows(), average.cols());
    lesson.lag = lag.view();
    const double mistakes = learner.pass(lesson, data, input, nullptr, shuffle, false);
    const double rows = double(data.samples.size());
    for (Index unit = 0; unit < average.rows(); ++unit)
      for (Index i = 0; i < average.cols(); ++i)
        average(unit, i) += (rows * (learner.weights(unit, i) - average(unit, i)) - lag(unit, i)) /
                            learner.rows_seen;
    return mistakes;
  }

  // `least_error` is that of `layer`, when the best are kept.
  void keep_weights(Keep keep, const Dataset& data, const Scaling& input, double& least_error) {
    const std::vector<Affine<T>> candidates{learner.layer(), {average.view(), input.size()}};
    require(candidates[0].finite() && candidates[1].finite(),
            "the weights diverged; lower eta0, or standardize the data");
    if (keep != Keep::best) {
      layer = candidates[keep == Keep::average];
      return;
    }
    const Buffer<double> error = errors(candidates, data, input);
    const bool averaged = error[1] <= error[0];
    if (error[averaged] > least_error) return;
    least_error = error[averaged];
    layer = candidates[averaged];
  }

  void train(const PerceptronOptions& options, const Dataset& all, const Scaling& input,
             Start start, Driver& driver, Report& report) {
    const std::pair<Dataset, Dataset> split = split_rows<T>(options, all, start, split_seed);
    const Dataset &data = split.first, &held_out = split.second;
    const Keep keep =
        start == Start::partial && options.keep == Keep::best ? Keep::average : options.keep;
    const Lesson<T> lesson = lesson_for<T>(options, scheme, data);
    double least_error =
        keep == Keep::best && start == Start::warm ? errors({layer}, data, input)[0] : 1;
    double mistakes = 1;
    Affine<T> set_aside;
    MarginBound<T> margin(learner, input);
    const bool gives_up = !options.max_iter && !options.tol && held_out.samples.size() == 0;

    Loop loop;
    loop.pass = [&](Index) {
      mistakes = pass(lesson, data, input, options.shuffle);
      keep_weights(keep, data, input, least_error);
      if (mistakes == 0) return Pass{0, options.tol != 0.0 ? "separated" : nullptr};
      const double wrong = mistakes * data.samples.total_weight();
      return Pass{mistakes, gives_up && margin.hopeless_after(wrong) ? "inseparable" : nullptr};
    };
    if (held_out.samples.size() > 0) {
      loop.validation_loss = [&] { return errors({layer}, held_out, input)[0]; };
      loop.keep = [&] { set_aside = layer; };
      loop.restore = [&] { layer = set_aside; };
    }
    driver.run(loop, report);
    report.converged = mistakes == 0;
    if (keep == Keep::best && !loop.validation_loss) report.loss = least_error;
  }
};

template <class T>
void Perceptron<T>::train(const Dataset& data, Start start) {
  const PerceptronOptions& options = this->options;
  const bool fresh = !this->fitted();
  const Index classes = data.classes.size(), features = data.x.cols;
  const Multiclass scheme = classes == 2 ? Multiclass::ovr : options.multiclass;
  const Index units = count_units(scheme, classes);
  State next = fresh ? State{} : *state_;
  Learner<T>& learner = next.learner;
  if (fresh) {
    learner.allocate(units, features, options.fit_intercept);
    next.scheme = scheme;
    next.classes = classes;
    next.layer = {learner.weights.view(), features};
    next.average = PaddedMatrix<double>(units, learner.weights.cols());
    next.split_seed = Random::from_seed(options.random_state).state();
  }
  learner.require_same(scheme == next.scheme, units, features, options.fit_intercept);
  learner.rate = options.eta0;

  if (learner.observe(measure(data.x, data.samples), start)) {
    const Scaling moved = scaling_for(learner.inputs, options.standardize && options.fit_intercept,
                                      options.standardize);
    if (!fresh) {
      reexpress(learner.weights.view(), this->input_, moved);
      reexpress(next.average.view(), this->input_, moved);
      next.layer = learner.layer();
    }
    this->input_ = moved;
  }
  const Dataset rows = options.shuffle ? ready_to_shuffle(data) : data;
  Driver driver(options, limits_for(data, options.early_stopping || data.validation),
                start == Start::partial);
  state_ = train_best(driver, std::move(next), fresh, options, this->report_,
                      [&](State& run, Report& report) {
                        run.train(options, rows, this->input_, start, driver, report);
                      });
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
  return output == Output::scores ? count_units(Multiclass::ovr, this->classes_.size()) : 0;
}

template <class T>
double Perceptron<T>::work_per_row() const {
  return state().layer.work_per_row();
}

template <class T>
void Perceptron<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                             Workspace& scratch) const {
  copy(state().scores(state().layer, gather<T>(x, rows, this->input_, scratch), scratch), out);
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
  const Index units = count_units(read.scheme, read.classes);
  read.layer = Affine<T>::read(record, "output", this->n_features(), units);
  read.learner = Learner<T>::read(training, units, this->n_features());
  read.average = PaddedMatrix<double>(
      training.array<double>("average", {units, read.learner.weights.cols()}).view());
  read.split_seed = training.vector<std::uint64_t>("split_seed", 1)[0];
  state_ = std::make_shared<const State>(std::move(read));
}

template class Perceptron<float>;
template class Perceptron<double>;

}  // namespace ncfast
