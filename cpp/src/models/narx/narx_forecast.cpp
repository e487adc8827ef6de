#include "models/narx/narx_forecast.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "base/float_mode.hpp"
#include "models/narx/narx_free_run.hpp"

namespace ncfast {
namespace {

// The last `rows` steps of `past`, scaled. Those that a table is too short for are missing, unless
// no delay reads them.
template <class T>
Array<T> read_end(const NarxStructure& shape, const Recording& past, const Scaling& channels,
                  Index rows) {
  Array<T> end(rows, channels.size());
  const auto read = [&](const Table& table, Index needed, Range columns, const std::string& name) {
    if (needed == 0 && !table.given()) return;
    require_columns(table, columns.count, name);
    require(table.rows >= needed, name, " has ", table.rows, " steps, but the longest lag is ",
            needed);
    const Index taken = rows > shape.reach() ? std::min(rows, table.rows) : needed;
    const View<T> steps = end.view().slice({rows - taken, taken});
    read_channels(table, table.rows - taken, channels, columns.first, steps, name);
    for (Index c = columns.first; c < columns.end() && rows > shape.reach(); ++c) {
      for (Index t = 0; t < rows - taken; ++t) end(t, c) = std::numeric_limits<T>::quiet_NaN();
      Index known = 0;
      for (Index t = 0; t < taken; ++t) known += !std::isnan(steps(t, c));
      require(known > 0 || needed == 0, name, " has no known value in column ", c - columns.first);
    }
  };
  read(past.y, shape.series_reach(), {0, shape.n_series}, "y_past");
  read(past.exog, shape.exog_lags.empty() ? 0 : shape.exog_lags.back(),
       {shape.n_series, shape.n_exog}, "exog_past");
  return end;
}

// Writes the steps that a forecast's delays reach back to. If one is missing, all the past is read.
template <class T>
void read_past(const NarxState<T>& narx, const Recording& past, const Scaling& channels,
               View<T> before) {
  const Index reach = before.rows;
  if (!past.y.given() && !past.exog.given()) {
    require(narx.last_steps.rows() == reach,
            "y_past is needed, as the last training recording is shorter than the longest lag, ",
            reach);
    return copy(narx.last_steps.view(), before);
  }
  Array<T> end = read_end<T>(narx.structure, past, channels, reach);
  if (any_nan(end.data(), end.size())) {
    end = read_end<T>(narx.structure, past, channels,
                      std::max({past.y.rows, past.exog.rows, reach + 1}));
    fill_missing(narx, end.view());
  }
  copy(end.view().slice({end.rows() - reach, reach}), before);
}

template <class T>
void require_no_overflow(const T* values, Index count, Index step) {
  for (Index k = 0; k < count; ++k)
    require(std::isfinite(values[k]), "the forecast overflows at step ", step,
            ": the model is unstable in closed loop; fit it with a longer horizon");
}

// The z for which a standard normal value lies within [-z, z] with this probability.
double normal_half_width(double coverage) {
  double low = 0, high = 10;
  for (int halving = 0; halving < 60; ++halving) {
    const double z = (low + high) / 2;
    (std::erf(z / std::sqrt(2.0)) < coverage ? low : high) = z;
  }
  return high;
}

// Beyond the table, the spread goes on as the power of the horizon that its second half shows.
double spread_at(const Array<double>& spread, Index h, Index k) {
  const Index known = spread.rows(), half = (known + 1) / 2;
  if (h < known) return spread(h, k);
  const double last = spread(known - 1, k), middle = spread(half - 1, k);
  const double power = half < known && middle > 0
                           ? std::log(last / middle) / std::log(double(known) / double(half))
                           : 0.5;
  return last * std::pow(double(h + 1) / double(known), std::fmax(0.0, std::fmin(power, 1.0)));
}

// A vector as a table of one row.
Table as_row(Table values, Index size, const char* name) {
  if ((values.rows != 1 && values.cols != 1) || values.rows * values.cols != size ||
      values.sparse())
    refuse(name, " must be a dense vector of ", size, " values; got ", values.rows, " x ",
           values.cols);
  if (values.rows > 1) values.col_step = values.row_step;
  values.rows = 1;
  values.cols = size;
  return values;
}

}  // namespace

template <class T>
Forecast<T> forecast_from(const NarxState<T>& narx, const Scaling& channels, Index steps,
                          const Table& exog, const Recording& past) {
  const Index reach = narx.structure.reach(), n_series = narx.structure.n_series;
  require(steps >= 1, "steps must be at least 1; got ", steps);
  require_columns(exog, narx.structure.n_exog, "exog");
  require(exog.cols == 0 || exog.rows == steps, "exog has ", exog.rows,
          " steps, but needs one for each of the ", steps, " steps of the forecast");
  require_memory((double(reach) + 4 * double(steps)) * double(channels.size()) * sizeof(T),
                 "the forecast", "ask for fewer steps");
  Array<T> tape(reach + steps, channels.size());
  Forecast<T> forecast{Array<T>(steps, n_series), {}};
  std::vector<SeriesUnit> units(n_series);
  with_threads(1, 0, [&] {
    read_past(narx, past, channels, tape.view().slice({0, reach}));
    const View<T> future = tape.view().slice({reach, steps});
    read_channels(exog, 0, channels, n_series, future, "exog", Missing::refuse);
    narx.delays.measure(tape, reach, units.data());
    run_freely(narx, tape.view(), 1, units.data());
    channels.undo(future, forecast.values.view());
  });
  for (Index t = 0; t < steps; ++t) require_no_overflow(&forecast.values(t, 0), n_series, t);
  for (Index k = 0; k < n_series; ++k)
    forecast.units.push_back(units[k].size * channels.scale()[k]);
  return forecast;
}

template <class T>
Array<T> interval_about(const Forecast<T>& forecast, const Array<double>& spread, double coverage) {
  require(coverage > 0 && coverage < 1, "coverage must be above 0 and below 1; got ", coverage);
  require(
      !spread.empty(),
      "this model has no record of its errors; fit it, with warm_start=True to keep its weights");
  const double z = normal_half_width(coverage);
  Array<T> ends(forecast.values.rows(), 2 * forecast.values.cols());
  for (Index h = 0; h < ends.rows(); ++h)
    for (Index k = 0; k < forecast.values.cols(); ++k) {
      const double half = z * spread_at(spread, h, k) * forecast.units[k];
      ends(h, 2 * k) = T(forecast.values(h, k) - half);
      ends(h, 2 * k + 1) = T(forecast.values(h, k) + half);
    }
  return ends;
}

template <class T>
struct NarxStream<T>::Running {
  struct Values {
    std::shared_ptr<const NarxState<T>> model;
    Scaling series, outside;
    Array<T> start, window;  ///< (reach + 1, channels); the last row is the step being predicted.
    std::vector<SeriesUnit> units;
    Array<T> answer;
    Index steps = 0;
  } values;
  Workspace scratch;

  // Grows the scratch to all that a step needs.
  explicit Running(Values initial) : values(std::move(initial)) {
    const Workspace::Frame frame(scratch);
    scratch.matrix<T>(1, values.outside.size());
    scratch.matrix<T>(1, values.series.size());
    predict();
  }

  View<T> predict() {
    return values.model->predict(values.window.view(), {values.window.rows() - 1, 1}, scratch,
                                 values.units.data());
  }
  void measure() {
    values.model->delays.measure(values.window, values.window.rows() - 1, values.units.data());
  }
};

template <class T>
NarxStream<T>::NarxStream(std::shared_ptr<const NarxState<T>> model, const Scaling& channels,
                          const Recording& past) {
  const NarxStructure& shape = model->structure;
  Array<T> window(shape.reach() + 1, channels.size());
  read_past(*model, past, channels, window.view().slice({0, shape.reach()}));
  running_ = std::make_unique<Running>(
      typename Running::Values{model, scaling_of(channels, {0, shape.n_series}),
                               scaling_of(channels, {shape.n_series, shape.n_exog}), window, window,
                               std::vector<SeriesUnit>(shape.n_series), Array<T>(shape.n_series)});
  reset();
}

template <class T>
NarxStream<T>::NarxStream(const NarxStream& other)
    : running_(std::make_unique<Running>(other.running_->values)) {}

template <class T>
NarxStream<T>& NarxStream<T>::operator=(const NarxStream& other) {
  running_ = std::make_unique<Running>(other.running_->values);
  return *this;
}

template <class T>
NarxStream<T>::~NarxStream() = default;

template <class T>
void NarxStream<T>::reset() {
  running_->values.window = running_->values.start;
  running_->values.steps = 0;
  running_->measure();
}

template <class T>
const Array<T>& NarxStream<T>::step(const Table& exog, const Table& y) {
  auto& [model, series, outside, start, window, units, answer, steps] = running_->values;
  Workspace& scratch = running_->scratch;
  const FlushDenormals mode;
  const Workspace::Frame frame(scratch);
  const Index n_series = series.size();
  T* const now = &window(window.rows() - 1, 0);
  if (outside.size() > 0 || exog.given()) {
    const View<T> inputs = gather<T>(as_row(exog, outside.size(), "exog"), Range{0, 1}, outside,
                                     scratch, Missing::refuse, "exog");
    std::copy_n(inputs.data, inputs.cols, now + n_series);
  }
  const T* const measured = y.given() ? gather<T>(as_row(y, n_series, "y"), Range{0, 1}, series,
                                                  scratch, Missing::allow, "y")
                                            .data
                                      : nullptr;
  const View<T> next = running_->predict();
  series.undo(next, View<T>{answer.data(), 1, n_series, n_series});
  require_no_overflow(answer.data(), n_series, steps);

  for (Index k = 0; k < n_series; ++k)
    now[k] = measured && !std::isnan(measured[k]) ? measured[k] : next(0, k);
  std::copy(window.begin() + window.cols(), window.end(), window.begin());
  ++steps;
  if (measured) running_->measure();  // A measurement starts a new run.
  return answer;
}

template <class T>
std::vector<double> NarxStream<T>::state() const {
  const auto& values = running_->values;
  std::vector<double> all(values.start.begin(), values.start.end());
  all.insert(all.end(), values.window.begin(), values.window.end());
  for (const SeriesUnit& unit : values.units) all.insert(all.end(), {unit.centre, unit.size});
  return all;
}

template <class T>
void NarxStream<T>::set_state(const std::vector<double>& state) {
  auto& values = running_->values;
  require(length(state) == 2 * (values.window.size() + length(values.units)),
          "the state is that of another model's stream");
  auto next = state.begin();
  for (T& value : values.start) value = T(*next++);
  for (T& value : values.window) value = T(*next++);
  for (SeriesUnit& unit : values.units) {
    unit.centre = *next++;
    unit.size = *next++;
  }
}

#define NCFAST_NARX_FORECAST(T)                                                                \
  template class NarxStream<T>;                                                                \
  template Forecast<T> forecast_from(const NarxState<T>&, const Scaling&, Index, const Table&, \
                                     const Recording&);                                        \
  template Array<T> interval_about(const Forecast<T>&, const Array<double>&, double);
NCFAST_NARX_FORECAST(float)
NCFAST_NARX_FORECAST(double)

}  // namespace ncfast
