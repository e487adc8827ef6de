// The public NARX class, over NarxState.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <ncfast/narx.hpp>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/determination.hpp"
#include "io/fields.hpp"
#include "io/sizes.hpp"
#include "linalg/eigen.hpp"
#include "models/common/answers.hpp"
#include "models/narx/narx_forecast.hpp"
#include "models/narx/narx_weights.hpp"
#include "nn/plain_inputs.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Index longest_lag = 1 << 20, longest_season = 1 << 14, most_differences = 2;
constexpr Names series_scaling_names{"shared"sv, "each"sv};

void describe_lags(Fields& fields, std::string_view name, Auto<Lags>& lags, Index shortest) {
  const Value* change = fields.change(name);
  const auto describe_as = [&](auto form, Index least) {
    Auto<decltype(form)> value;
    if (lags && !change) value = std::get<decltype(form)>(*lags);
    fields.automatic(name, value, at_least(double(least)).at_most(longest_lag));
    if (change) lags = value ? Auto<Lags>(*value) : std::nullopt;
  };
  if (change ? std::holds_alternative<Tensor>(*change) : lags && lags->index() == 1)
    describe_as(std::vector<Index>(), shortest);
  else
    describe_as(Index(), 0);
}

std::vector<Index> read_lags(const Record& record, std::string_view name, Index shortest) {
  const std::vector<Index> lags = read_sizes(record, name, shortest, longest_lag);
  require(std::adjacent_find(lags.begin(), lags.end(), std::greater_equal<>()) == lags.end(), "'",
          name, "' must ascend");
  return lags;
}

// Calls `body(steps, window, places, scratch)` on blocks of the steps of recording `r` that can be
// predicted. It is scaled a window at a time: some steps, and the `reach` before them.
template <class T>
void walk_steps(const NarxState<T>& narx, const std::vector<Recording>& recordings, Index r,
                const Scaling& channels,
                FunctionRef<void(Range, View<const T>, EvenSteps, Workspace&)> body) {
  const Index reach = narx.structure.reach(), cols = channels.size();
  const double work = narx.network.work_per_row();
  const Index block_size = block_rows(work), size = 4 * std::max(block_size, reach);
  for_blocks(recordings[r].y.rows, size, work, [&](Range part, Workspace& shared) {
    const Index origin = std::max<Index>(part.first - reach, 0), rows = part.end() - origin;
    const View<T> window{shared.take<T>(rows * cols), rows, cols, cols};
    read_steps(recordings, r, origin, channels, window);
    walk_blocks({reach, rows - reach}, block_size, [&](Range block, Workspace& scratch) {
      body({origin + block.first, block.count}, window, {block.first, block.count}, scratch);
    });
  });
}

// A result with a row for each step, which is NaN where the delays reach back too far.
template <class T>
Array<T> result_by_step(const NarxStructure& shape, const Recording& recording, Index cols) {
  require_shapes({recording}, shape.n_series, shape.n_exog);
  Array<T> out = make_result<T>(recording.y.rows, cols);
  std::fill_n(out.data(), std::min(shape.reach(), out.rows()) * cols,
              std::numeric_limits<T>::quiet_NaN());
  return out;
}

}  // namespace

void NarxOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  describe_lags(fields, "lags", lags, 1);
  describe_lags(fields, "exog_lags", exog_lags, 0);
  fields.automatic("seasons", seasons, at_least(2).at_most(longest_season));
  fields.automatic("differences", differences, at_least(0).at_most(most_differences));
  fields.automatic("series_scaling", series_scaling, series_scaling_names);
  fields.plain("horizon", horizon, at_least(1).at_most(10000));
  fields.automatic("hidden_layer_sizes", hidden_layer_sizes, size_bounds);
  fields.plain("activation", activation, hidden_activation_names);
  fields.plain("loss", loss, Names{"squared_error", "", "huber"});
  fields.plain("huber_delta", huber_delta, above(0));
  fields.automatic("init_range", init_range, at_least(0).at_most(1e6));
  fields.optional("layer_learning_rates", layer_learning_rates, at_least(0));
  fields.plain("input_noise", input_noise, at_least(0));
  fields.plain("dropout", dropout, at_least(0).below(1));
}

template <class T>
const NarxState<T>& Narx<T>::state() const {
  this->require_fitted();
  return *state_;
}

template <class T>
const NarxStructure& Narx<T>::structure() const {
  return state().structure;
}

template <class T>
const SolverChoices& Narx<T>::choices() const {
  return state().parameters.choices;
}

template <class T>
Array<double> Narx<T>::linear_coef() const {
  return get_weights().at(state().has_hidden() ? "linear_weights" : "weights_0");
}

template <class T>
Array<double> Narx<T>::intercept() const {
  const Array<double> biases = get_weights().at(join("biases_", state().network.depth() - 1));
  return std::vector<double>(biases.begin(), biases.end());
}

template <class T>
NarxWeights Narx<T>::get_weights() const {
  return raw_weights(state(), this->input_);
}

template <class T>
void Narx<T>::set_weights(const NarxWeights& weights) {
  NarxWeights all = get_weights();
  for (const auto& [name, matrix] : weights) {
    require(all.count(name) > 0, "this network has no weights '", name, "'");
    Array<double>& present = all[name];
    require(matrix.rows() == present.rows() && matrix.cols() == present.cols(), name, " is ",
            matrix.rows(), " x ", matrix.cols(), ", but must be ", present.rows(), " x ",
            present.cols());
    present = matrix;
  }
  NarxState<T> changed = state();
  set_raw_weights(changed, this->input_, std::move(all));
  require(map(changed.parameters.data(), changed.parameters.layout.size()).allFinite(),
          "weights must be finite, also in scaled units");
  changed.spread = {};
  state_ = std::make_shared<const NarxState<T>>(std::move(changed));
  this->report_ = {};
}

template <class T>
const Report& Narx<T>::fit_recordings(const std::vector<Recording>& recordings,
                                      const std::vector<Recording>& validation,
                                      const std::vector<Index>& calendar) {
  double steps = 0;
  for (const Recording& recording : recordings) steps += double(recording.y.rows);
  this->run_fit(4e5 * steps, [&] {
    require_plain_inputs(this->options, kind_name);
    const NarxState<T>* previous = this->warm_starts() ? state_.get() : nullptr;
    if (!previous) this->report_ = {};
    state_ = std::make_shared<const NarxState<T>>(train_narx(
        this->options, recordings, validation, calendar, previous, this->input_, this->report_));
  });
  return this->report_;
}

template <class T>
Array<T> Narx<T>::one_step(const Recording& recording) const {
  const NarxState<T>& narx = state();
  Array<T> out = result_by_step<T>(narx.structure, recording, narx.structure.n_series);
  on_threads_of(*this, double(out.rows()) * narx.network.work_per_row(), [&] {
    walk_steps<T>(narx, {recording}, 0, this->input_,
                  [&](Range steps, View<const T> window, EvenSteps places, Workspace& scratch) {
                    this->input_.undo(narx.predict(window, places, scratch),
                                      out.view().slice(steps));
                  });
  });
  return out;
}

template <class T>
Array<T> Narx<T>::jacobian(const Table& y, const Table& exog) const {
  const NarxState<T>& narx = state();
  const Index n_series = narx.structure.n_series, inputs = narx.delays.size();
  const NetworkScaling scaling = network_scaling(narx.structure, narx.delays, this->input_);
  const bool by_window = narx.structure.series_scaling == SeriesScaling::each;
  Array<T> out = result_by_step<T>(narx.structure, {y, exog}, n_series * inputs);
  const auto differentiate = [&](Range steps, View<const T> window, EvenSteps places,
                                 Workspace& scratch) {
    const SeriesUnit* units = narx.measure(window, places, scratch);
    const View<T> predictions = narx.predict(window, places, scratch, units);
    const View<T> slopes = scratch.matrix<T>(steps.count, inputs);
    const Trace<T> trace = narx.pass(window, places, units, Purpose::training, scratch);
    // A raw unit of a series, or of an input, in step `i`.
    const auto size = [&](Index i, Index channel, double fixed) {
      if (!by_window || channel >= n_series) return fixed;
      const double own = units[i * n_series + channel].size;
      return this->input_.scale()[channel] * (own == 0 ? 1 : own);
    };
    for (Index k = 0; k < n_series; ++k) {
      clear(trace.output());
      map(trace.output()).col(k).setOnes();
      narx.network.backward(narx.parameters.data(), trace);
      narx.input_deltas(narx.parameters.data(), trace, slopes);
      for (Index i = 0; i < steps.count; ++i)
        for (Index j = 0; j < inputs; ++j)
          out(steps.first + i, k * inputs + j) =
              std::isnan(predictions(i, k))
                  ? predictions(i, k)
                  : T(slopes(i, j) * size(i, k, scaling.outputs.scale()[k]) /
                      size(i, narx.delays.channel(j), scaling.inputs.scale()[j]));
    }
  };
  on_threads_of(*this, 3.0 * double(out.rows() * n_series) * narx.network.work_per_row(),
                [&] { walk_steps<T>(narx, {{y, exog}}, 0, this->input_, differentiate); });
  return out;
}

template <class T>
Array<T> Narx<T>::closed_loop(Index steps, const Table& exog, const Recording& past) const {
  return forecast_from(state(), this->input_, steps, exog, past).values;
}

template <class T>
Array<T> Narx<T>::forecast_interval(Index steps, const Table& exog, const Recording& past,
                                    double coverage) const {
  return interval_about(forecast_from(state(), this->input_, steps, exog, past), state().spread,
                        coverage);
}

template <class T>
NarxStream<T> Narx<T>::stream(const Recording& past) const {
  this->require_fitted();
  return {state_, this->input_, past};
}

template <class T>
double Narx<T>::score_recordings(const std::vector<Recording>& recordings) const {
  const NarxStructure& shape = structure();
  require_shapes(recordings, shape.n_series, shape.n_exog);
  const Index reach = shape.reach();
  std::vector<Index> firsts{0};  // Where each recording's predictions start among all.
  for (const Recording& recording : recordings)
    firsts.push_back(firsts.back() + std::max<Index>(recording.y.rows - reach, 0));
  require(firsts.back() > 0, "y needs more steps than the longest lag, ", reach);
  const Index count = firsts.back(), cols = shape.n_series;
  require_room_for_result<T>(2 * double(count) * double(cols));
  Workspace room;  // Not zeroed, so that all threads share the cost of its first touch.
  const View<T> predicted{room.take<T>(count * cols), count, cols, cols};
  const View<T> actual{room.take<T>(count * cols), count, cols, cols};
  on_threads_of(*this, double(count) * state_->network.work_per_row(), [&] {
    for (Index r = 0; r < length(recordings); ++r)
      walk_steps<T>(*state_, recordings, r, this->input_,
                    [&](Range steps, View<const T> window, EvenSteps places, Workspace& scratch) {
                      const Range rows{firsts[r] + steps.first - reach, steps.count};
                      copy(state_->predict(window, places, scratch), predicted.slice(rows));
                      copy(window.slice({places.first, places.count}), actual.slice(rows));
                    });
  });
  RowIds known;
  for (Index i = 0; i < count; ++i)
    if (!any_nan(predicted.row(i), cols) && !any_nan(actual.row(i), cols))
      known.push_back(RowId(i));
  require(!known.empty(), "every step of y is missing, or is predicted from a missing value");
  return determination(actual, predicted, Samples(count).subset(std::move(known)));
}

template <class T>
void Narx<T>::write_state(Record& record) const {
  const NarxStructure& shape = state_->structure;
  record.set_integer("n_series", shape.n_series);
  record.set_vector("lags", shape.lags);
  record.set_vector("exog_lags", shape.exog_lags);
  record.set_vector("hidden_layer_sizes", shape.hidden_layer_sizes);
  record.set_text("activation", name_of(shape.activation, hidden_activation_names));
  record.set_vector("seasons", shape.seasons);
  record.set_integer("differences", shape.differences);
  record.set_text("series_scaling", name_of(shape.series_scaling, series_scaling_names));
  record.set_vector("change_scale", state_->delays.change_scale());
  if (!state_->spread.empty()) record.set_array("spread", state_->spread.view());
  record.set_array("last_steps", state_->last_steps.view());
  state_->parameters.write(record);
}

template <class T>
void Narx<T>::read_state(const Record& record) {
  NarxState<T> narx;
  const Index channels = this->n_features(), n_series = record.integer("n_series", 1, channels);
  narx.structure = {n_series,
                    channels - n_series,
                    read_lags(record, "lags", 1),
                    read_lags(record, "exog_lags", 0),
                    read_sizes(record, "hidden_layer_sizes", 1, 1 << 24),
                    Activation(read_choice(record, "activation", hidden_activation_names))};
  NarxStructure& shape = narx.structure;
  std::vector<double> change_scale(n_series, 1);
  if (record.has("differences")) {
    shape.seasons = read_sizes(record, "seasons", 2, longest_season);
    shape.differences = record.integer("differences", 0, most_differences);
    shape.series_scaling =
        SeriesScaling(read_choice(record, "series_scaling", series_scaling_names));
    change_scale = record.vector<double>("change_scale", n_series);
    require(map(change_scale).minCoeff() > 0, "'change_scale' must be positive");
  }
  if (record.has("spread")) narx.spread = record.array<double>("spread", {Record::any, n_series});
  require(shape.n_inputs() > 0 && shape.n_inputs() <= 1 << 24 &&
              (shape.n_exog > 0 || shape.exog_lags.empty()),
          "'lags' and 'exog_lags' do not match the channels");
  narx.parameters = Parameters<T>::read(record, narx.build());
  narx.delays = DelayLines(shape, std::move(change_scale));
  narx.last_steps = record.array<T>("last_steps", {Record::any, channels});
  require(narx.last_steps.rows() <= shape.reach(), "'last_steps' is longer than the longest lag");
  state_ = std::make_shared<const NarxState<T>>(std::move(narx));
}

template class Narx<float>;
template class Narx<double>;

}  // namespace ncfast
