#include "models/ensemble/members.hpp"

#include <cmath>

#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/moments.hpp"

namespace ncfast {

template <class T>
double Members<T>::work_per_row() const {
  double work = 0;
  for (const auto& model : models) work += model->work_per_row() + 40.0 * double(columns);
  return work;
}

template <class T>
View<T> Members<T>::prediction(Index m, Combination rule, const Table& x, Selection rows,
                               Workspace& scratch) const {
  const RowModel<T>& model = *models[m];
  const View<T> out = scratch.matrix<T>(rows.count, columns);
  const Workspace::Frame frame(scratch);
  if (model.output_size(Output::values) > 0) {
    model.evaluate(Output::values, x, rows, out, scratch);
  } else if (rule == Combination::average && model.output_size(Output::probabilities) > 0) {
    model.evaluate(Output::probabilities, x, rows, out, scratch);
  } else {
    int* codes = scratch.take<int>(rows.count);
    model.choose(x, rows, codes, scratch);
    clear(out);
    for (Index i = 0; i < rows.count; ++i) out(i, codes[i]) = 1;
  }
  return out;
}

template <class T>
void Members<T>::predictions(Combination rule, const Table& x, Selection rows, View<T> out,
                             Workspace& scratch) const {
  for (Index m = 0; m < size(); ++m) {
    const Workspace::Frame frame(scratch);
    copy(prediction(m, rule, x, rows, scratch), out.columns({m * columns, columns}));
  }
}

template <class T>
void Members<T>::add_prediction(Index m, Combination rule, const Table& x, Selection rows,
                                View<double> sums, Workspace& scratch) const {
  const Workspace::Frame frame(scratch);
  const View<T> predicted = prediction(m, rule, x, rows, scratch);
  const double weight = weights[m];
  for (Index i = 0; i < rows.count; ++i)
    for (Index j = 0; j < columns; ++j) sums(i, j) += weight * predicted(i, j);
}

template <class T>
View<double> Members<T>::tally(Combination rule, const Table& x, Selection rows,
                               Workspace& scratch) const {
  const View<double> sums = scratch.matrix<double>(rows.count, columns);
  clear(sums);
  for (Index m = 0; m < size(); ++m)
    if (weights[m] > 0) add_prediction(m, rule, x, rows, sums, scratch);
  return sums;
}

void RunningMedian::add(double value, double weight) {
  Index place = size_++;
  for (; place > 0 && sorted_[place - 1].value > value; --place)
    sorted_[place] = sorted_[place - 1];
  sorted_[place] = {value, weight};
  total_ += weight;
}

double RunningMedian::median() const {
  Index place = 0;
  for (double below = sorted_[0].weight; below < total_ / 2 && place + 1 < size_;)
    below += sorted_[++place].weight;
  return sorted_[place].value;
}

void soften_votes(double* shares, Index classes, double temperature) {
  const double highest = *std::max_element(shares, shares + classes);
  double sum = 0;
  for (Index j = 0; j < classes; ++j)
    sum += shares[j] = std::exp((shares[j] - highest) / temperature);
  for (Index j = 0; j < classes; ++j) shares[j] /= sum;
}

template <class T>
std::shared_ptr<RowModel<T>> inheriting(const Model& prototype, const EnsembleOptions& options) {
  const auto member =
      std::static_pointer_cast<RowModel<T>>(std::shared_ptr<Model>(prototype.clone()));
  member->feature_names.clear();
  if (!options.standardize) {
    Record off;  // By name, as some models keep this option in a field of their own.
    off.set_flag("standardize", false);
    member->configure(off);
  }
  CommonOptions& common = member->common_options();
  if (options.encoding) common.encoding = options.encoding;
  if (options.n_bins) common.n_bins = options.n_bins;
  if (options.categorical_features) common.categorical_features = options.categorical_features;
  common.mixed_precision = options.mixed_precision;
  if (options.n_threads) common.n_threads = options.n_threads;
  if (IterativeOptions* iterative = member->iterative_options()) {
    iterative->warm_start = false;
    iterative->callback = nullptr;
  }
  return member;
}

template std::shared_ptr<RowModel<float>> inheriting(const Model&, const EnsembleOptions&);
template std::shared_ptr<RowModel<double>> inheriting(const Model&, const EnsembleOptions&);

template <class T>
MemberTrainer<T>::MemberTrainer(const EnsembleOptions& options, const Dataset& data)
    : options_(options), data_(data) {
  targets_ = classifies()
                 ? Scaling(columns())
                 : measure(data.y, data.samples, Missing::refuse, "y").standardizing_targets();
}

template <class T>
void MemberTrainer<T>::require_suitable(const Model& prototype) const {
  require(prototype.dtype() == dtype_of<T>, "estimator must compute in ", dtype_name(dtype_of<T>),
          ", as the ensemble does; got a ", prototype.kind(), " in ",
          dtype_name(prototype.dtype()));
  require(suits_task<T>(prototype, data_), "estimator must be a ",
          classifies() ? "classifier" : "regressor", " of tables; got ", prototype.kind());
}

template <class T>
std::shared_ptr<const RowModel<T>> MemberTrainer<T>::train(const Model& prototype, Samples samples,
                                                           Random& random) const {
  const std::shared_ptr<RowModel<T>> member = inheriting<T>(prototype, options_);
  member->common_options().random_state = std::int64_t(random.bits() >> 33);
  Dataset rows = data_;
  rows.samples = std::move(samples);
  member->fit_dataset(rows);
  return member;
}

template <class T>
void MemberTrainer<T>::errors(const RowModel<T>& member, Selection rows, T* out,
                              Workspace& scratch) const {
  if (classifies()) {
    int* codes = scratch.take<int>(rows.count);
    member.choose(data_.x, rows, codes, scratch);
    for (Index i = 0; i < rows.count; ++i) out[i] = codes[i] != data_.code(rows[i]);
    return;
  }
  const View<double> wanted = gather<double>(data_.y, rows, targets_, scratch);
  const View<T> predicted = scratch.matrix<T>(rows.count, columns());
  member.evaluate(Output::values, data_.x, rows, predicted, scratch);
  for (Index i = 0; i < rows.count; ++i) {
    double squares = 0;
    for (Index j = 0; j < wanted.cols; ++j)
      squares += std::pow(targets_.apply(predicted(i, j), j) - wanted(i, j), 2);
    out[i] = T(std::sqrt(squares));
  }
}

template <class T>
Report MemberTrainer<T>::run(Index count, const std::function<Pass(Index)>& round) const {
  IterativeOptions limits;
  limits.max_time = options_.max_time;
  limits.callback = options_.callback;
  Loop loop;
  loop.pass = [&](Index m) {
    Pass pass = round(m);
    if (!pass.stop_reason && m + 1 == count) pass.stop_reason = "n_estimators";
    return pass;
  };
  Report report;
  Driver(limits, {count, 0}).run(loop, report);
  return report;
}

template struct Members<float>;
template struct Members<double>;
template class MemberTrainer<float>;
template class MemberTrainer<double>;

}  // namespace ncfast
