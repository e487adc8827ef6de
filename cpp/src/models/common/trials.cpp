#include "models/common/trials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/classes.hpp"
#include "data/encoded.hpp"
#include "data/encoding_names.hpp"
#include "data/inputs.hpp"
#include "data/rows.hpp"
#include "io/spelling.hpp"

namespace ncfast {
namespace {

// Shuffling the columns costs at most about as many predictions as this many passes make.
constexpr double importance_passes = 8;
constexpr Index least_importance_rows = 100, most_importance_rows = 2000;
constexpr double most_importance_work = 2e11;

// Names only the options in which some trials differ.
template <class T>
std::vector<std::string> describe_trials(const std::deque<Trial<T>>& trials) {
  const auto spelt = [](const Trial<T>& trial, const std::string& name) {
    return trial.changes.has(name) ? spell(trial.changes.at(name)) : "";
  };
  std::vector<std::string> lines;
  for (const Trial<T>& trial : trials) {
    std::string& line = lines.emplace_back();
    for (const auto& entry : trial.changes.entries()) {
      const std::string& name = entry.first;
      const auto differs = [&](const Trial<T>& other) {
        return spelt(other, name) != spelt(trial, name);
      };
      if (std::any_of(trials.begin(), trials.end(), differs))
        line += join(line.empty() ? "" : ", ", name, "=", spelt(trial, name));
    }
  }
  return lines;
}

template <class T>
void write_answers(const RowModel<T>& model, const Table& x, Selection rows, View<double> out) {
  const Output output =
      model.output_size(Output::probabilities) > 0 && !model.output_size(Output::values)
          ? Output::probabilities
          : Output::values;
  for_blocks(rows.count, model.work_per_row(), [&](Range block, Workspace& scratch) {
    const View<T> answers = scratch.matrix<T>(block.count, out.cols);
    model.evaluate(output, x, rows.slice(block), answers, scratch);
    copy(answers, out.slice(block));
  });
}

}  // namespace

template <class T>
Trials<T>::Trials(const RowModel<T>& model, const Dataset& raw, const CommonOptions& input_options,
                  TrialPlan plan)
    : model_(model), raw_(raw), input_options_(input_options), plan_(std::move(plan)) {
  if (raw.samples.size() < least_trial_rows) return;
  Random random = Random::from_seed(input_options.random_state);
  const std::uint64_t seed = random.bits();
  sample_ = trial_sample(raw, plan_.most_rows, random);
  if (plan_.balance_classes) sample_.samples = balanced<double>(sample_);
  sample_.validation = nullptr;
  held_out_ = raw.validation ? trial_sample(*raw.validation, plan_.most_rows, random) : sample_;
  if (raw.validation && plan_.balance_classes) held_out_.samples = balanced<double>(held_out_);

  const Folds folds(sample(), sample().scaling(), seed);
  if (folds.distinct() < least_trial_rows) return;
  if (raw.validation) {
    splits_.push_back({sample_.samples, held_out_.samples});
  } else {
    RowIds rows;
    for (int fold = 0; fold < Folds::count && length(rows) < plan_.wanted_held_out; ++fold) {
      Split split = folds.split(fold);
      if (split.validation.size() == 0 || split.training.size() == 0) continue;
      for (const RowId row : list_rows(split.validation)) rows.push_back(row);
      splits_.push_back(std::move(split));
    }
    if (splits_.empty()) return;
    held_out_.samples = sample_.samples.subset(std::move(rows));
  }
  plan_.loss.adapt_to(sample_);
  const Samples& held = held_out_.samples;
  for (Index i = 0; i < held.size(); ++i)
    constant_loss_ += held.weight(held.rows()[i]) / held.total_weight() *
                      plan_.loss(plan_.loss.constant().data(), held_out_, held.rows()[i]);
}

// The rows of a member are encoded already, so its trials all share that encoding.
template <class T>
const typename Trials<T>::Encoded& Trials<T>::encoded(const Record& changes) const {
  CommonOptions options = input_options_;
  if (!raw_.inputs && changes.has("encoding"))
    options.encoding = Encoding(read_choice(changes, "encoding", encoding_names));
  if (!raw_.inputs && changes.has("n_bins")) options.n_bins = changes.integer("n_bins", 2, 1 << 20);
  const Auto<Encoding> fuller =
      model_.input_policy().prefers_linear ? Auto<Encoding>() : Encoding::robust;
  const std::pair encoding(options.encoding ? options.encoding : fuller, options.n_bins);
  if (const auto found = encodings_.find(encoding); found != encodings_.end()) return found->second;
  Encoded rows{prepare_inputs(sample_, options, model_.input_policy(), Start::fresh, nullptr), {}};
  rows.held_out = !raw_.validation ? rows.sample.x
                  : raw_.inputs    ? held_out_.x
                                   : encoded_view(held_out_.x, *rows.sample.inputs->encoder);
  return encodings_.emplace(encoding, std::move(rows)).first->second;
}

template <class T>
Dataset Trials<T>::held_out_of(Index fold, const Record& changes) const {
  Dataset rows = held_out_;
  rows.x = encoded(changes).held_out;
  rows.samples = splits_[fold].validation;
  return rows;
}

template <class T>
Dataset Trials<T>::encoded_data() const {
  return prepare_inputs(raw_, input_options_, model_.input_policy(), Start::fresh, nullptr);
}

template <class T>
std::optional<double> Trials<T>::time_left() const {
  const IterativeOptions* options = const_cast<RowModel<T>&>(model_).iterative_options();
  if (!options || !options->max_time) return {};
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return std::max(*options->max_time - elapsed.count(), 1e-9);
}

template <class T>
bool Trials<T>::out_of_time() const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return time_left() && *time_left() < 2 * elapsed.count();
}

template <class T>
std::shared_ptr<RowModel<T>> Trials<T>::configured(const Record& changes) const {
  const auto model = std::static_pointer_cast<RowModel<T>>(std::shared_ptr<Model>(model_.clone()));
  model->configure(changes);
  model->common_options().random_state = input_options_.random_state;
  if (IterativeOptions* options = model->iterative_options()) {
    options->callback = nullptr;
    options->warm_start = false;
    if (options->max_time) options->max_time = *time_left() / 4 / double(splits_.size());
  }
  return model;
}

template <class T>
std::vector<Trial<T>*> Trials<T>::run(const std::vector<Record>& changes) {
  const Index folds = length(splits_), columns = length(plan_.loss.constant());
  std::vector<Trial<T>*> started;
  std::vector<std::shared_ptr<RowModel<T>>> models;
  std::vector<const Encoded*> rows;
  for (const Record& change : changes) {
    Trial<T>& trial = trials_.emplace_back();
    trial.changes = change;
    trial.answers = Array<double>(held_out_.samples.size(), columns);
    started.push_back(&trial);
    for (Index fold = 0; fold < folds; ++fold) {
      models.push_back(configured(change));
      trial.models.push_back(models.back());
    }
    rows.push_back(&encoded(change));
  }
  const auto fit_one = [&](Index task) {
    const Index k = task / folds, fold = task % folds;
    Dataset training = rows[k]->sample;
    training.samples = splits_[fold].training;
    training.settled = true;
    models[task]->fit_dataset(training);
    Range place{0, splits_[fold].validation.size()};
    for (Index earlier = 0; earlier < fold; ++earlier)
      place.first += splits_[earlier].validation.size();
    write_answers(*models[task], rows[k]->held_out, splits_[fold].validation.rows(),
                  started[k]->answers.view().slice(place));
  };
  if (models.size() == 1)
    fit_one(0);  // It may use the threads itself.
  else
    parallel_for(length(models), 1e12, fit_one);
  for (Trial<T>* trial : started) score(*trial);
  return started;
}

template <class T>
void Trials<T>::score(Trial<T>& trial) const {
  const Samples& held = held_out_.samples;
  trial.row_losses.clear();
  trial.loss = 0;
  for (Index i = 0; i < held.size(); ++i) {
    trial.row_losses.push_back(plan_.loss(&trial.answers(i, 0), held_out_, held.rows()[i]));
    trial.loss += held.weight(held.rows()[i]) / held.total_weight() * trial.row_losses.back();
  }
  if (!std::isfinite(trial.loss)) trial.loss = HUGE_VAL;
}

template <class T>
bool Trials<T>::better(const Trial<T>& a, const Trial<T>& b, double standard_errors) const {
  if (std::isinf(a.loss) || std::isinf(b.loss)) return a.loss < b.loss;
  const Samples& held = held_out_.samples;
  const double gain = b.loss - a.loss;
  double variance = 0;
  for (Index i = 0; i < held.size(); ++i)
    variance += std::pow(held.weight(held.rows()[i]) / held.total_weight() *
                             (b.row_losses[i] - a.row_losses[i] - gain),
                         2);
  return gain > standard_errors * std::sqrt(variance);
}

// All the encoded columns of a raw one are shuffled together.
template <class T>
std::vector<double> Trials<T>::importances(const Trial<T>& winner) const {
  const RowModel<T>& first = *winner.models.front();
  const Encoder& encoder = first.encoder();
  const Encoded& rows = encoded(winner.changes);
  const Index features = encoder.n_features(), width = encoder.n_inputs();
  Index wanted = std::clamp(
      Index(importance_passes * double(training_rows() * length(splits_)) / double(features)),
      least_importance_rows, most_importance_rows);
  if (double(features * wanted) * (first.work_per_row() + 40.0 * double(width)) >
      most_importance_work)
    return {};

  std::vector<double> rises(features);
  Random random;
  for (Index fold = 0; fold < length(splits_) && wanted > 1; ++fold) {
    const Samples& held = splits_[fold].validation;
    RowIds ids = draw_rows(held, wanted, random);
    random.shuffle(ids);
    const Index count = length(ids);
    wanted -= count;
    const Selection drawn(ids.data(), count);
    PaddedMatrix<double> x(count, width);
    gather(rows.held_out, drawn, Scaling(width), x.view(), Missing::allow);
    // Each row takes the cells of `feature` from the next one. `features` itself changes nothing.
    std::vector<double> losses(features + 1);
    const Index tasks = std::min<Index>(features + 1, 8);
    parallel_for(tasks, double(features * count) * first.work_per_row(), [&](Index task) {
      PaddedMatrix<double> shuffled = x;
      Array<double> answers(count, winner.answers.cols());
      for (Index feature = task; feature <= features; feature += tasks) {
        const Range own = feature < features
                              ? Range{encoder.start(feature), encoder.columns()[feature].width()}
                              : Range{};
        for (Index i = 0; i < count; ++i)
          std::copy_n(x.row((i + 1) % count) + own.first, own.count, shuffled.row(i) + own.first);
        write_answers(*winner.models[fold], shuffled.view(), Range{0, count}, answers.view());
        for (Index i = 0; i < count; ++i)
          losses[feature] += held.weight(ids[i]) * plan_.loss(&answers(i, 0), held_out_, ids[i]);
        copy(x.view().columns(own), shuffled.view().columns(own));
      }
    });
    for (Index feature = 0; feature < features; ++feature)
      rises[feature] += losses[feature] - losses.back();
  }
  for (double& rise : rises) rise = rise > 0 && std::isfinite(rise) ? rise : 0;
  if (const double total = std::accumulate(rises.begin(), rises.end(), 0.0); total > 0)
    for (double& rise : rises) rise /= total;
  return rises;
}

template <class T>
Assessment Trials<T>::assess(const Trial<T>& winner, Record settled) const {
  constexpr double largest = std::numeric_limits<double>::max();  // A file holds no infinity.
  Assessment assessment{held_out_.samples.size(),
                        plan_.loss.name(),
                        std::min(winner.loss, largest),
                        std::min(constant_loss_, largest),
                        importances(winner),
                        std::move(settled),
                        describe_trials(trials_),
                        {}};
  for (const Trial<T>& trial : trials_)
    assessment.trial_losses.push_back(std::min(trial.loss, largest));
  return assessment;
}

template class Trials<float>;
template class Trials<double>;

Record Assessment::record() const {
  Record record;
  record.set_integer("rows", rows);
  record.set_text("loss_name", loss_name);
  record.set_number("loss", loss);
  record.set_number("constant_loss", constant_loss);
  record.set_vector("importances", importances);
  record.set_child("settled", settled);
  record.set("trials", trials);
  record.set_vector("trial_losses", trial_losses);
  return record;
}

Assessment Assessment::read(const Record& record, Index n_features) {
  Assessment assessment{Index(record.integer("rows", 1, std::int64_t{1} << 40)),
                        record.text("loss_name"),
                        record.number("loss"),
                        record.number("constant_loss"),
                        record.vector<double>("importances"),
                        record.child("settled"),
                        record.texts("trials"),
                        {}};
  assessment.trial_losses = record.vector<double>("trial_losses", length(assessment.trials));
  require(assessment.importances.empty() || length(assessment.importances) == n_features,
          "'importances' must have one value for each feature");
  return assessment;
}

}  // namespace ncfast
