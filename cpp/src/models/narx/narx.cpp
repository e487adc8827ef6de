// The public NARX class, over NarxState.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <ncfast/narx.hpp>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/determination.hpp"
#include "io/sizes.hpp"
#include "models/common/answers.hpp"
#include "models/narx/narx_state.hpp"
#include "nn/plain_inputs.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Index longest_lag = 1 << 20;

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

// Calls `body(steps, predictions, truth)`, in scaled units, on blocks of the steps of recording `r`
// that can be predicted. It is scaled a window at a time: some steps, and the `reach` before them.
template <class T>
void predict_steps(const NarxState<T>& narx, const std::vector<Recording>& recordings, Index r,
                   const Scaling& channels,
                   FunctionRef<void(Range, View<const T>, View<const T>)> body) {
  const Index reach = narx.structure.reach(), cols = channels.size();
  const double work = narx.network.work_per_row();
  const Index block_size = block_rows(work), size = 4 * std::max(block_size, reach);
  for_blocks(recordings[r].y.rows, size, work, [&](Range part, Workspace& shared) {
    const Index origin = std::max<Index>(part.first - reach, 0), rows = part.end() - origin;
    const View<T> window{shared.take<T>(rows * cols), rows, cols, cols};
    read_steps(recordings, r, origin, channels, window);
    walk_blocks({reach, rows - reach}, block_size, [&](Range block, Workspace& scratch) {
      body({origin + block.first, block.count}, narx.predict(window, block, scratch),
           window.slice(block));
    });
  });
}

// Writes the steps that a forecast's delays reach back to, at the end of `before`.
template <class T>
void read_past(const NarxState<T>& narx, const Recording& past, const Scaling& channels,
               View<T> before) {
  const NarxStructure& shape = narx.structure;
  const auto last = [&](Index steps) { return before.slice({before.rows - steps, steps}); };
  if (!past.y.given() && !past.exog.given()) {
    require(narx.last_steps.rows() == before.rows,
            "y_past is needed, as the last training recording is shorter than the longest lag, ",
            before.rows);
    return copy(narx.last_steps.view(), before);
  }
  const auto read = [&](const Table& table, const std::vector<Index>& lags, Range columns,
                        const std::string& name) {
    const Index needed = lags.empty() ? 0 : lags.back();
    if (needed == 0 && !table.given()) return;
    require_columns(table, columns.count, name);
    require(table.rows >= needed, name, " has ", table.rows, " steps, but the longest lag is ",
            needed);
    read_channels(table, table.rows - needed, channels, columns.first, last(needed), name);
  };
  read(past.y, shape.lags, {0, shape.n_series}, "y_past");
  read(past.exog, shape.exog_lags, {shape.n_series, shape.n_exog}, "exog_past");
}

}  // namespace

void NarxOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  describe_lags(fields, "lags", lags, 1);
  describe_lags(fields, "exog_lags", exog_lags, 0);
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
  const NarxState<T>& narx = state();
  const std::vector<double>& scale = this->input_.scale();
  Array<double> coef(narx.parameters[narx.linear]);
  for (Index j = 0; j < coef.rows(); ++j)
    for (Index k = 0; k < coef.cols(); ++k) coef(j, k) *= scale[k] / scale[narx.delays.channel(j)];
  return coef;
}

template <class T>
const Report& Narx<T>::fit_recordings(const std::vector<Recording>& recordings,
                                      const std::vector<Recording>& validation) {
  double steps = 0;
  for (const Recording& recording : recordings) steps += double(recording.y.rows);
  this->run_fit(4e5 * steps, [&] {
    require_plain_inputs(this->options, kind_name);
    const NarxState<T>* previous = this->warm_starts() ? state_.get() : nullptr;
    if (!previous) this->report_ = {};
    state_ = std::make_shared<const NarxState<T>>(
        train_narx(this->options, recordings, validation, previous, this->input_, this->report_));
  });
  return this->report_;
}

template <class T>
Array<T> Narx<T>::one_step(const Recording& recording) const {
  const NarxState<T>& narx = state();
  require_shapes({recording}, narx.structure.n_series, narx.structure.n_exog);
  Array<T> out = make_result<T>(recording.y.rows, recording.y.cols);
  std::fill_n(out.data(), std::min(narx.structure.reach(), out.rows()) * out.cols(),
              std::numeric_limits<T>::quiet_NaN());
  on_threads_of(*this, double(out.rows()) * narx.network.work_per_row(), [&] {
    predict_steps<T>(narx, {recording}, 0, this->input_,
                     [&](Range steps, View<const T> predictions, View<const T>) {
                       this->input_.undo(predictions, out.view().slice(steps));
                     });
  });
  return out;
}

template <class T>
Array<T> Narx<T>::closed_loop(Index steps, const Table& exog, const Recording& past) const {
  const NarxState<T>& narx = state();
  const Index reach = narx.structure.reach(), n_series = narx.structure.n_series;
  require(steps >= 1, "steps must be at least 1; got ", steps);
  require_columns(exog, narx.structure.n_exog, "exog");
  require(exog.cols == 0 || exog.rows == steps, "exog has ", exog.rows,
          " steps, but needs one for each of the ", steps, " steps of the forecast");
  require_memory((double(reach) + 2 * double(steps)) * double(this->n_features()) * sizeof(T),
                 "the forecast", "ask for fewer steps");
  Array<T> tape(reach + steps, this->n_features()), out(steps, n_series);
  read_past(narx, past, this->input_, tape.view().slice({0, reach}));
  const View<T> future = tape.view().slice({reach, steps});
  read_channels(exog, 0, this->input_, n_series, future, "exog");
  with_threads(1, 0, [&] {
    walk_blocks({0, steps}, 1, [&](Range step, Workspace& scratch) {
      const View<T> next = narx.predict(tape.view(), {reach + step.first, 1}, scratch);
      copy(next, future.slice(step).columns({0, n_series}));
      this->input_.undo(next, out.view().slice(step));
      for (Index k = 0; k < n_series; ++k)
        require(std::isfinite(out(step.first, k)), "the forecast overflows at step ", step.first,
                ": the model is unstable in closed loop; fit it with a longer horizon");
    });
  });
  return out;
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
      predict_steps<T>(*state_, recordings, r, this->input_,
                       [&](Range steps, View<const T> predictions, View<const T> truth) {
                         const Range rows{firsts[r] + steps.first - reach, steps.count};
                         copy(predictions, predicted.slice(rows));
                         copy(truth, actual.slice(rows));
                       });
  });
  return determination(actual, predicted, Samples(count));
}

template <class T>
void Narx<T>::write_state(Record& record) const {
  const NarxStructure& shape = state_->structure;
  record.set_integer("n_series", shape.n_series);
  record.set_vector("lags", shape.lags);
  record.set_vector("exog_lags", shape.exog_lags);
  record.set_vector("hidden_layer_sizes", shape.hidden_layer_sizes);
  record.set_text("activation", name_of(shape.activation, hidden_activation_names));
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
  const NarxStructure& shape = narx.structure;
  require(shape.n_inputs() > 0 && shape.n_inputs() <= 1 << 24 &&
              (shape.n_exog > 0 || shape.exog_lags.empty()),
          "'lags' and 'exog_lags' do not match the channels");
  narx.parameters = Parameters<T>::read(record, narx.build());
  narx.delays = DelayLines(shape);
  narx.last_steps = record.array<T>("last_steps", {Record::any, channels});
  require(narx.last_steps.rows() <= shape.reach(), "'last_steps' is longer than the longest lag");
  state_ = std::make_shared<const NarxState<T>>(std::move(narx));
}

template class Narx<float>;
template class Narx<double>;

}  // namespace ncfast
