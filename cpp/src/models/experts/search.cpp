// A regressor promises a whole density, so its trials are compared by that, and not by their means.
#include "models/experts/search.hpp"

#include <algorithm>
#include <cmath>

#include "data/by_rows.hpp"
#include "data/rows.hpp"
#include "models/experts/plan.hpp"

namespace ncfast {
namespace {

constexpr double alpha_step = 5, most_alpha = 1e5, noise_step = 10, least_noise_prior = 1e-6;
constexpr Index trial_passes = 100, trial_restarts = 3;
constexpr double most_surprise = 20;  // In nats beyond the median: one row cannot decide.

template <class T>
class ExpertsSearch {
 public:
  ExpertsSearch(const ExpertsOptions& options, Trials<T>& trials)
      : options_(options), trials_(trials) {}

  Settlement<T> run(bool chooses_noise) {
    const Dataset& sample = trials_.sample();
    const bool classifies = sample.classes.size() > 0;
    const ExpertsShape shape = plan_shape(
        options_, sample.x.cols, classifies ? sample.classes.size() : sample.y.cols, classifies);
    const ExpertsPlan plan =
        plan_experts(shape, 6 * double(trials_.training_rows()) * double(sample.x.cols + 16) * 16 *
                                double(shape.n_experts + 1));
    // Few inputs have the most local minima, and make restarts cheap.
    restarts_ = std::min(sample.x.cols < 10 ? trial_restarts : 1,
                         options_.n_init.value_or(plan.defaults.n_init));
    chooses_noise_ = chooses_noise;

    Result best = attempt({plan.defaults.alpha, usual_noise_prior, 0});
    if (!options_.candidate_experts.empty()) best.candidate.experts = count_experts(*best.trial);
    // An expert with about as many weights as rows fits them exactly, and claims to have no noise.
    // A prior of one typical error for each weight makes up for that, as in restricted likelihood.
    const double unexplained = std::min(1.0, best.trial->loss / trials_.constant_loss());
    for (const double share : {0.1, 1.0}) {
      Candidate cautious = best.candidate;
      cautious.noise_prior = std::sqrt(share * unexplained * double(sample.x.cols + 1));
      if (!chooses_noise || cautious.noise_prior <= best.candidate.noise_prior) continue;
      const Result result = attempt(cautious);
      if (!(result.loss < best.loss)) break;
      best = result;
    }
    // Local minima make the loss ragged, so the walk ends only after two steps that do harm.
    Candidate next = best.candidate;
    for (int misses = 0;
         !options_.alpha && misses < 2 && next.alpha < most_alpha && !trials_.out_of_time();) {
      next.alpha *= alpha_step;
      const Result result = attempt(next);
      const bool gains = result.loss < best.loss;
      misses = gains ? 0 : misses + (result.loss > best.loss + 0.02 && next.alpha > 1);
      if (gains) best = result;
    }
    while (chooses_noise && best.candidate.noise_prior > least_noise_prior && prior_shows(best) &&
           !trials_.out_of_time()) {
      next = best.candidate;
      next.noise_prior = std::max(next.noise_prior / noise_step, least_noise_prior);
      const Result result = attempt(next);
      if (!(result.loss < best.loss)) break;
      best = result;
    }
    const Samples& all = trials_.all().samples;
    Record settled = changes(best.candidate, all.total_weight() / double(all.size()));
    return {*best.trial, std::move(settled)};
  }

 private:
  struct Candidate {
    double alpha, noise_prior;
    Index experts;  ///< 0 for as the options say.
  };
  struct Result {
    Candidate candidate;
    const Trial<T>* trial;
    double loss;
  };

  static const MixtureOfExpertsRegressor<T>* regressor(const RowModel<T>& model) {
    return dynamic_cast<const MixtureOfExpertsRegressor<T>*>(&model);
  }

  static Index count_experts(const Trial<T>& trial) {
    return trial.models.front()->settled_options().integer("n_experts", 1, most_experts);
  }

  Record changes(const Candidate& candidate, double mean_weight) const {
    Record open;
    if (!options_.alpha) open.set_number("alpha", candidate.alpha * mean_weight);
    if (chooses_noise_) open.set_number("noise_prior", candidate.noise_prior);
    if (candidate.experts > 0) open.set_integer("n_experts", candidate.experts);
    return open;
  }

  Result attempt(const Candidate& candidate) {
    Record record = changes(candidate, trials_.training_weight() / double(trials_.training_rows()));
    record.set_integer("max_iter",
                       std::min(trial_passes, options_.max_iter.value_or(trial_passes)));
    record.set_integer("n_init", restarts_);
    record.set_flag("early_stopping", false);
    const Trial<T>& trial = trials_.run(record);
    return {candidate, &trial, regressor(*trial.models.front()) ? surprise(trial) : trial.loss};
  }

  // The mean of minus the log-density of the held-out targets.
  double surprise(const Trial<T>& trial) const {
    std::vector<double> surprises;
    for (Index fold = 0; fold < length(trial.models); ++fold) {
      const Dataset rows = trials_.held_out_of(fold, trial.changes);
      const Selection ids = rows.samples.rows();
      for (const T density :
           regressor(*trial.models[fold])
               ->log_density_encoded(copy_rows(rows.x, ids), copy_rows(rows.y, ids)))
        surprises.push_back(-density);
    }
    std::vector<double> sorted = surprises;
    std::nth_element(sorted.begin(), sorted.begin() + length(sorted) / 2, sorted.end());
    const Samples& held = trials_.held_out().samples;
    double sum = 0;
    for (Index i = 0; i < held.size(); ++i)
      sum += held.weight(held.rows()[i]) *
             std::min(surprises[i], sorted[length(sorted) / 2] + most_surprise);
    return sum / held.total_weight();
  }

  // Whether the imagined row could be a tenth or more of the quietest expert's variance.
  bool prior_shows(const Result& result) const {
    const MixtureOfExpertsRegressor<T>& model = *regressor(*result.trial->models.front());
    const Array<double> noise = model.noise();
    const double rows_each = double(trials_.training_rows()) / double(4 * noise.rows());
    const double spread = std::sqrt(trials_.constant_loss());
    const double quietest = *std::min_element(noise.begin(), noise.end());
    return noise.cols() > 1 || !options_.standardize ||
           std::pow(result.candidate.noise_prior * spread, 2) / rows_each >
               0.1 * quietest * quietest;
  }

  const ExpertsOptions& options_;
  Trials<T>& trials_;
  Index restarts_ = 1;
  bool chooses_noise_ = false;
};

}  // namespace

template <class T>
Settlement<T> search_experts(const ExpertsOptions& options, bool chooses_noise, Trials<T>& trials) {
  return ExpertsSearch<T>(options, trials).run(chooses_noise);
}

template Settlement<float> search_experts(const ExpertsOptions&, bool, Trials<float>&);
template Settlement<double> search_experts(const ExpertsOptions&, bool, Trials<double>&);

}  // namespace ncfast
