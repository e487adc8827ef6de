// Nonlinear autoregression with outside inputs: a network on delay lines, for forecasting.
#pragma once

#include <map>
#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/model.hpp>
#include <ncfast/table.hpp>
#include <variant>
#include <vector>

namespace ncfast {

/// A count n, which stands for the delays 1 to n; or the delays themselves, in steps.
using Lags = std::variant<Index, std::vector<Index>>;

enum class SeriesScaling {
  shared,  ///< One scale for all recordings, as suits those of one plant.
  each     ///< Each window is measured by its own mean absolute change.
};

struct NarxOptions : GradientOptions {
  /// The delays of the series. By default they are chosen by free runs over held-out steps.
  Auto<Lags> lags;
  /// The delays of the outside inputs. A list may hold 0, the predicted step; so does the default.
  Auto<Lags> exog_lags;
  /// Lengths of seasons, in steps. By default those that the calendar and the data
  /// suggest, or none if `lags` is given.
  Auto<std::vector<Index>> seasons;
  /// How often the series is differenced, from 0 to 2. By default 0 or 1, and 0 if `lags` is given.
  Auto<Index> differences;
  /// By default `each` is tried for several recordings without outside inputs or given `lags`.
  Auto<SeriesScaling> series_scaling;
  /// Training runs the network on its own outputs for this many steps, from every starting point.
  Index horizon = 1;
  /// Units in each hidden layer. An empty vector leaves the linear path alone: an ARX model.
  Auto<std::vector<Index>> hidden_layer_sizes;
  Activation activation = Activation::tanh;
  Loss loss = Loss::squared_error;  ///< Or `huber`.
  double huber_delta = 1;           ///< In scaled units.
  /// Hidden weights start uniform in [-init_range, init_range].
  Auto<double> init_range;
  /// A factor on the learning rate of each layer of weights, for `sgd` and `adam`.
  std::optional<std::vector<double>> layer_learning_rates;
  /// Standard deviation of the noise added to scaled inputs during training, for `sgd` and `adam`.
  double input_noise = 0;
  /// The share of hidden units that is silenced for each training step, for `sgd` and `adam`.
  double dropout = 0;

  void describe(Fields& fields);
};

/// Evenly spaced steps, oldest first, in raw units. NaN is a missing value.
struct Recording {
  Table y;          ///< (steps, series)
  Table exog = {};  ///< (steps, outside inputs); left out if there are none.
};

/// The shape of a fitted model, with all that was left automatic filled in.
struct NarxStructure {
  Index n_series = 0;
  Index n_exog = 0;
  std::vector<Index> lags, exog_lags;  ///< Ascending.
  std::vector<Index> hidden_layer_sizes;
  Activation activation = Activation::tanh;
  Index differences = 0;
  SeriesScaling series_scaling = SeriesScaling::shared;
  std::vector<Index> seasons = {};  ///< Those that shaped `lags`.

  /// How far back a prediction reads the series.
  Index series_reach() const;
  /// The longest delay: so many steps at the start of a recording have no prediction.
  Index reach() const;
  /// Every series at each of its lags, then every outside input at each of theirs.
  Index n_inputs() const;
};

template <class T>
class NarxState;

/// Matrices by name.
using NarxWeights = std::map<std::string, Array<double>>;

/// A fitted model that runs one step at a time. It keeps the weights that it was made with, and a
/// copy goes on independently.
template <class T>
class NarxStream {
 public:
  /// Use `Narx::stream`.
  NarxStream(std::shared_ptr<const NarxState<T>> model, const Scaling& channels,
             const Recording& past);
  NarxStream(const NarxStream& other);
  NarxStream& operator=(const NarxStream& other);
  ~NarxStream();

  /// Predicts the next step, given a vector of its outside inputs. The prediction is fed back,
  /// unless the vector `y` holds what was measured at that step, and is not NaN. The result is
  /// valid until the next call. Uses no allocation, lock or thread. If it throws, the state is
  /// unchanged.
  const Array<T>& step(const Table& exog = {}, const Table& y = {});
  /// Goes back to the past that it started from.
  void reset();

  /// The state, in the model's scaled units, and the way to take it up in another stream of the
  /// same model.
  std::vector<double> state() const;
  void set_state(const std::vector<double>& state);

 private:
  struct Running;
  std::unique_ptr<Running> running_;
};

/// y[t] = network(z) + z A, where z holds the delayed series and outside inputs. With
/// `differences`, the series' changes take its place on both sides.
///
/// The model's features are the series followed by the outside inputs. Members other than `fit`
/// throw unless the model is fitted, and all throw on infinity or the wrong number of columns.
template <class T>
class Narx : public WithOptions<Narx<T>, Model, NarxOptions> {
 public:
  using Scalar = T;
  static constexpr std::string_view kind_name = "NARX";
  using Narx::WithOptions::WithOptions;

  Dtype dtype() const override { return dtype_of<T>; }

  /// Throws unless `y` is longer than the longest delay.
  const Report& fit(const Table& y, const Table& exog = {}) { return fit_recordings({{y, exog}}); }
  /// No delay reaches from one recording into another. Early stopping watches the `validation`
  /// recordings or, if there are none, the last `validation_fraction` of each recording. `calendar`
  /// holds the seasons that their dates suggest, such as 12 for months.
  const Report& fit_recordings(const std::vector<Recording>& recordings,
                               const std::vector<Recording>& validation = {},
                               const std::vector<Index>& calendar = {});

  /// (steps, series): row t is predicted from the true steps before t. The first
  /// `structure().reach()` rows are NaN, as are those that would read a missing value.
  template <class Out = Matrix<T>>
  Out predict(const Table& y, const Table& exog = {}) const {
    return one_step({y, exog});
  }
  /// The same, as an `Array`.
  Array<T> one_step(const Recording& recording) const;

  /// (steps, series): the steps after `past`, each predicted from the predictions before it. `exog`
  /// is (steps, outside inputs). The two tables of `past` end at the same step, and only their last
  /// rows are read; by default they are the last training recording. The model fills in what is
  /// missing from them. Throws if the forecast overflows.
  template <class Out = Matrix<T>>
  Out forecast(Index steps, const Table& exog = {}, const Recording& past = {}) const {
    return closed_loop(steps, exog, past);
  }
  /// The same, as an `Array`.
  Array<T> closed_loop(Index steps, const Table& exog, const Recording& past) const;

  /// (steps, 2 * series): for each series, the low and high ends of a range about `forecast` that
  /// should hold the truth with probability `coverage`.
  Array<T> forecast_interval(Index steps, const Table& exog = {}, const Recording& past = {},
                             double coverage = 0.9) const;
  /// Goes on from `past` a step at a time.
  NarxStream<T> stream(const Recording& past = {}) const;

  /// The coefficient of determination of `predict`, averaged over the series.
  double score(const Table& y, const Table& exog = {}) const {
    return score_recordings({{y, exog}});
  }
  /// The same, over the predicted steps of all the `recordings`.
  double score_recordings(const std::vector<Recording>& recordings) const;

  const NarxStructure& structure() const;
  const SolverChoices& choices() const;
  /// (n_inputs, series): the linear path's weights A, in the user's units.
  Array<double> linear_coef() const;
  /// (series): the output's bias, in the user's units.
  Array<double> intercept() const;
  /// `weights_<l>` (inputs, units), `biases_<l>` (1, units) and, beside hidden layers,
  /// `linear_weights`, in the user's units.
  NarxWeights get_weights() const;
  /// Replaces those that are named, and forgets the report and the intervals, which no longer
  /// describe the model. Throws unless the names and shapes match.
  void set_weights(const NarxWeights& weights);
  /// (steps, series * n_inputs): the derivative of each output by each input z, in the user's
  /// units. NaN where `predict` is.
  Array<T> jacobian(const Table& y, const Table& exog = {}) const;

 protected:
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  const NarxState<T>& state() const;

  std::shared_ptr<const NarxState<T>> state_;
};

extern template class NarxStream<float>;
extern template class NarxStream<double>;
extern template class Narx<float>;
extern template class Narx<double>;

}  // namespace ncfast
