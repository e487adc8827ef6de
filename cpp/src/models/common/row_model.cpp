#include <charconv>
#include <cmath>
#include <ncfast/row_model.hpp>
#include <numeric>

#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/encoded.hpp"
#include "data/encoder_plan.hpp"
#include "data/inputs.hpp"
#include "data/rows.hpp"
#include "models/common/answers.hpp"
#include "models/common/intervals.hpp"
#include "models/common/trials.hpp"

namespace ncfast {
namespace {

// Whole numbers stand for themselves, so that C++ reads the array that Python was fitted on. Other
// levels count from 0. The bound leaves room above for the new levels of a stream.
std::vector<int> level_numbers(const std::vector<std::string>& names, std::string_view dtype) {
  std::vector<int> numbers(names.size());
  bool whole = dtype.size() > 1 && dtype[1] == 'i';
  for (std::size_t k = 0; whole && k < names.size(); ++k) {
    const char* end = names[k].data() + names[k].size();
    const auto parsed = std::from_chars(names[k].data(), end, numbers[k]);
    whole =
        parsed.ec == std::errc() && parsed.ptr == end && numbers[k] >= 0 && numbers[k] < 1 << 30;
  }
  if (!whole) std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

constexpr Output all_outputs[] = {Output::values, Output::probabilities, Output::scores,
                                  Output::transform};
constexpr const char* output_verbs[] = {"real-valued predict", "predict_proba", "decision_function",
                                        "transform"};

// Reading and checking a row counts too, where the model itself is tiny.
template <class T>
double work_with_reading(const RowModel<T>& model) {
  return model.work_per_row() + 40.0 * double(model.n_inputs());
}

// Format 1 kept a stream's moments in the state of each family.
const Record* find_seen(const Record& record) {
  for (const char* name : {"seen_inputs", "moments"})
    if (record.has(name)) return &record.child(name);
  const bool in_training = record.has("training") && record.child("training").has("inputs");
  return in_training ? &record.child("training").child("inputs") : nullptr;
}

}  // namespace

template <class T>
InputPolicy RowModel<T>::input_policy() const {
  InputPolicy policy;
  policy.missing = Missing::allow;
  policy.scale = common_options().standardize;
  return policy;
}

template <class T>
const Report& RowModel<T>::fit_dataset(const Dataset& data, bool partial) {
  require_cells(data.x, "X");
  require(!partial || learns_online(), kind(), " has no partial_fit");
  const Start start = partial ? Start::partial : warm_starts() ? Start::warm : Start::fresh;
  const bool resuming = fitted() && start != Start::fresh;
  if (resuming) require_features(data.x.cols);
  // A whole fit makes many passes over each cell; even a small table is worth the threads.
  const double rows = double(data.samples.size());
  const double work =
      partial && resuming ? 3 * rows * work_per_row() : 4e4 * rows * double(data.x.cols);
  run_fit(work, [&] {
    if (!resuming) {
      input_ = {};
      report_ = {};
    }
    forget_assessment();
    adopt_targets(data, resuming);
    Dataset named = data;
    named.x.names = &feature_names;
    if (start != Start::fresh || !fit_by_trials(named)) fit_settled(named, start, resuming);
  });
  return report_;
}

// The final fit runs under the settled options, and the user's are put back afterwards.
template <class T>
bool RowModel<T>::fit_by_trials(const Dataset& data) {
  TrialPlan plan;
  const bool resumable = iterative_options() && iterative_options()->warm_start;
  if (data.settled || resumable || data.samples.size() < least_trial_rows ||
      !plan_trials(data, plan))
    return false;
  CommonOptions options = input_options();
  if (!options.random_state)
    options.random_state = std::int64_t(Random::from_seed({}).bits() >> 33);
  Trials<T> trials(*this, data, options, std::move(plan));
  if (!trials.possible()) return false;
  Settlement<T> settlement = search(trials);
  settlement.options.set_integer("random_state", *options.random_state);
  Assessment found = trials.assess(settlement.winner, settlement.options);
  if (const std::optional<double> left = trials.time_left())
    settlement.options.set_number("max_time", *left);

  const Record before = settings();
  Record asked;
  for (const auto& entry : settlement.options.entries())
    asked.set(entry.first, before.at(entry.first));
  configure(settlement.options);
  Dataset settled = data;
  settled.settled = true;
  fit_settled(settled, Start::fresh, false);
  configure(asked);
  assessment_ = std::make_shared<const Assessment>(std::move(found));
  if (data.classes.size() == 0) {
    Dataset held_out = trials.held_out();
    held_out.inputs = data.inputs;
    fit_intervals(held_out, settlement.winner.answers.view());
  }
  return true;
}

template <class T>
void RowModel<T>::fit_settled(const Dataset& data, Start start, bool resuming) {
  const InputPolicy policy = input_policy();
  const EarlierInputs earlier{encoder_, seen_.get(), input_};
  const std::shared_ptr<const Moments> measured =
      start == Start::fresh && !data.inputs ? measure_inputs(data) : nullptr;
  const Dataset prepared = prepare_inputs(data, input_options(), policy, start,
                                          resuming ? &earlier : nullptr, measured.get());
  const Inputs& inputs = *prepared.inputs;
  encoder_ = inputs.encoder;
  seen_ = policy.follows ? std::make_shared<const RunningMoments>(inputs.seen) : nullptr;
  if (inputs.moved) {
    rescale(*inputs.moved);
    input_ = inputs.scaling;
  }
  train(prepared, start);
  if (!fitted()) input_ = inputs.scaling;
}

template <class T>
Settlement<T> RowModel<T>::search(Trials<T>& trials) const {
  return {trials.run(Record()), {}};
}

template <class T>
Record RowModel<T>::settled_options() const {
  require_fitted();
  return assessment_ ? assessment_->settled : Record();
}

template <class T>
void RowModel<T>::forget_assessment() {
  assessment_ = nullptr;
  intervals_ = nullptr;
}

template <class T>
void RowModel<T>::fit_intervals(const Dataset& held_out, View<const double> answers) {
  const Table x = held_out.inputs ? held_out.x : encoded(held_out.x);
  std::vector<Intervals> all;
  for (Index j = 0; j < answers.cols; ++j) {
    std::vector<double> predicted, errors;
    for (Index i = 0; i < answers.rows; ++i) {
      predicted.push_back(answers(i, j));
      errors.push_back(held_out.y.at(held_out.samples.rows()[i], j) - answers(i, j));
      if (!std::isfinite(errors.back())) return;
    }
    all.emplace_back(x, held_out.samples, predicted, errors, answers.cols);
  }
  intervals_ = std::make_shared<const std::vector<Intervals>>(std::move(all));
}

template <class T>
const Encoder& RowModel<T>::encoder() const {
  require_fitted();
  return *encoder_;
}

template <class T>
Table RowModel<T>::encoded(const Table& x) const {
  if (x.encoder && x.cols == n_inputs()) return x;
  require_features(x.cols);
  Table view = encoded_view(x, *encoder_);
  view.names = &feature_names;
  return view;
}

template <class T>
Array<double> RowModel<T>::encode(const Table& raw) const {
  const Table x = encoded(raw);
  Array<double> out = make_result<double>(x.rows, x.cols);
  const Scaling unscaled(x.cols);
  const Missing missing = input_policy().missing;
  answer_rows(*this, x.rows, 100.0 * double(x.cols), [&](Range block, Workspace& scratch) {
    copy(gather<double>(x, block, unscaled, scratch, missing), out.view().slice(block));
  });
  return out;
}

template <class T>
void RowModel<T>::name_levels(Index feature, std::vector<std::string> names, std::string dtype) {
  std::vector<Column> columns = encoder().columns();
  require(feature >= 0 && feature < n_features() && columns[feature].levels, "column ", feature,
          " is not categorical");
  Levels& levels = *columns[feature].levels;
  require(names.size() == levels.values.size(), "there are ", names.size(), " names for ",
          levels.values.size(), " levels");
  levels.values = level_numbers(names, dtype);
  levels.names = std::move(names);
  levels.dtype = std::move(dtype);
  relabel(std::make_shared<const Encoder>(encoder_->encoding(), std::move(columns)));
}

template <class T>
void RowModel<T>::write_inputs(Record& record) const {
  if (seen_) record.set_child("seen_inputs", seen_->record());
  if (assessment_) record.set_child("assessment", assessment_->record());
  if (!intervals_) return;
  std::vector<Record> records;
  for (const Intervals& target : *intervals_) records.push_back(target.record());
  record.set("intervals", std::move(records));
}

template <class T>
void RowModel<T>::read_inputs(const Record& record) {
  if (!encoder_) set_plain_inputs(input_);
  if (const Record* seen = input_policy().follows ? find_seen(record) : nullptr)
    seen_ = std::make_shared<const RunningMoments>(RunningMoments::read(*seen, n_inputs()));
  if (record.has("assessment"))
    assessment_ = std::make_shared<const Assessment>(
        Assessment::read(record.child("assessment"), n_features()));
  if (!record.has("intervals")) return;
  std::vector<Intervals> all;
  for (const Record& target : record.children("intervals"))
    all.push_back(Intervals::read(target, n_inputs()));
  intervals_ = std::make_shared<const std::vector<Intervals>>(std::move(all));
}

template <class T>
void RowModel<T>::set_plain_inputs(Scaling scaling) {
  encoder_ = std::make_shared<const Encoder>(plain_encoder(scaling, input_policy()));
  seen_ = nullptr;
  input_ = std::move(scaling);
}

template <class T>
Index RowModel<T>::checked_size(Output output) const {
  require_fitted();
  const Index size = output_size(output);
  if (size == 0) refuse("this ", kind(), " has no ", output_verbs[int(output)]);
  return size;
}

template <class T>
Array<T> RowModel<T>::answer(Output output, const Table& x) const {
  Array<T> out = make_result<T>(x.rows, checked_size(output));
  answer(output, x, out.view());
  return out;
}

template <class T>
void RowModel<T>::answer(Output output, const Table& raw, View<T> out) const {
  const Table x = encoded(raw);
  require(out.rows == x.rows && out.cols == checked_size(output), "out has the wrong shape");
  answer_rows(*this, x.rows, work_with_reading(*this), [&](Range block, Workspace& scratch) {
    evaluate(output, x, block, out.slice(block), scratch);
  });
}

template <class T>
void RowModel<T>::winners(const Table& raw, int* out) const {
  const Table x = encoded(raw);
  if (!has_winners()) refuse("this ", kind(), " has no classes or clusters");
  answer_rows(*this, x.rows, work_with_reading(*this), [&](Range block, Workspace& scratch) {
    choose(x, block, out + block.first, scratch);
  });
}

template <class T>
void RowModel<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  const View<T> scores = scratch.matrix<T>(rows.count, output_size(Output::scores));
  evaluate(Output::scores, x, rows, scores, scratch);
  for (Index i = 0; i < rows.count; ++i) out[i] = best_class(scores.row(i), scores.cols);
}

// Answering once in every way grows the workspace to all that one row needs.
template <class T>
Workspace RowModel<T>::make_workspace() const {
  require_fitted();
  Workspace scratch;
  std::vector<double> typical(n_features());
  for (Index j = 0; j < n_features(); ++j)
    if (!encoder_->columns()[j].levels) typical[j] = input_.mean()[encoder_->start(j)];
  const Table typical_row(typical);
  for (const Output output : all_outputs) {
    std::vector<T> out(output_size(output));
    if (!out.empty()) answer_row(output, typical_row, out.data(), length(out), scratch);
  }
  if (has_winners()) winner(typical_row, scratch);
  return scratch;
}

template <class T>
Table RowModel<T>::as_row(const Table& vector) const {
  require((vector.rows == 1 || vector.cols == 1) && !vector.sparse(),
          "a single row must be a dense vector; got ", vector.rows, " x ", vector.cols);
  Table row;
  row.data = vector.data;
  row.dtype = vector.dtype;
  row.rows = 1;
  row.cols = vector.rows * vector.cols;
  row.col_step = vector.rows == 1 ? vector.col_step : vector.row_step;
  require_features(row.cols);
  row.names = &feature_names;
  row.encoder = encoder_.get();
  row.cols = n_inputs();
  return row;
}

template <class T>
void RowModel<T>::answer_row(Output output, const Table& row, T* out, Index size,
                             Workspace& scratch) const {
  if (size != checked_size(output))
    refuse("out has ", size, " values, but needs ", output_size(output));
  const Workspace::Frame frame(scratch);
  evaluate(output, as_row(row), Range{0, 1}, {out, 1, size, size}, scratch);
}

template <class T>
int RowModel<T>::winner(const Table& vector, Workspace& scratch) const {
  const Table row = as_row(vector);
  if (!has_winners()) refuse("this ", kind(), " has no classes or clusters");
  const Workspace::Frame frame(scratch);
  int chosen = 0;
  choose(row, Range{0, 1}, &chosen, scratch);
  return chosen;
}

template class RowModel<float>;
template class RowModel<double>;

}  // namespace ncfast
