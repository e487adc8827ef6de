// Small, brief networks find the decay and the encoding. Networks of full size then try the length
// of training and the noise, where the rows show detail that is worth it.
#include "models/mlp/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "data/encoding_names.hpp"
#include "data/inputs.hpp"
#include "data/wild_targets.hpp"
#include "models/common/temperature.hpp"
#include "models/mlp/plan.hpp"
#include "nn/objective.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// Decay is the precision of a Gaussian prior on the weights: alpha * rows / batch. Unlike alpha, it
// carries over from the rows of a trial to all the rows.
constexpr double first_decay = 8, decay_step = 4, least_decay = 1e-4, most_decay = 2048;
constexpr double noisy_decay = 10;    // Above this, longer training only learns the noise.
constexpr double longer_decay = 1.3;  // A noisy table needs so much more in the longer fit.
constexpr double clear_gain = 0.7;    // In standard errors.
constexpr double usual_dropout = 0.15;
constexpr Index proxy_units = 64;
constexpr Index fine_bins = 32, most_fine_inputs = 1000;
constexpr double precise_share = 0.01;  // Of a constant's loss.
constexpr double wild_corner = 5;       // Huber's, in deviations of the bulk.
constexpr Index lm_trial_passes = 40, full_batch_trial_passes = 200;
constexpr double most_trial_work = 1e11;

enum class Length { proxy, brief, thorough };

struct Candidate {
  Solver solver = Solver::adam;
  Length length = Length::proxy;
  double pass_share = 1;  ///< Of the passes of that length.
  std::optional<std::vector<Index>> layers;
  Auto<Encoding> encoding;
  Auto<Index> bins;
  double rate_share = 1;  ///< Of the planned learning rate.
  double decay = first_decay;
  bool evidence = false;
  double dropout = usual_dropout, noise = 0;
};

// Jitter of half the spacing between rows smooths a boundary without hiding its shape; it fades as
// rows become plentiful.
double jitter(double rows, Index inputs) {
  return 0.5 * std::pow(rows, -1 / double(inputs)) * std::min(1.0, std::sqrt(2000 / rows));
}

bool plain_regression(const MlpOptions& options, const Dataset& data) {
  return data.classes.size() == 0 &&
         options.loss.value_or(Loss::squared_error) == Loss::squared_error &&
         options.output_activation.value_or(Activation::identity) == Activation::identity;
}

template <class T>
class MlpSearch {
 public:
  MlpSearch(const MlpOptions& options, Trials<T>& trials)
      : options_(options),
        trials_(trials),
        classifies_(trials.all().classes.size() > 0),
        resists_wild_(
            !options.loss && plain_regression(options, trials.all()) &&
            !lone_wild_targets(trials.all().samples.remote() ? trials.sample() : trials.all())
                 .empty()),
        chooses_encoding_(!options.encoding && !options.hidden_layer_sizes &&
                          !trials.all().inputs) {}

  Settlement<T> run() {
    Candidate start;
    start.solver = options_.solver.value_or(options_.evidence                ? Solver::lm
                                            : trials_.all().samples.remote() ? Solver::lbfgs
                                                                             : Solver::adam);
    const Result best =
        uses_minibatches(start.solver) ? search_minibatches(start) : search_full_batch(start);
    const Samples& samples = trials_.all().samples;
    Record settled = changes(best.candidate, samples.size(), samples.total_weight());
    if (tempers() && !options_.temperature) settled.set_number("temperature", best.temperature);
    return {*best.trial, std::move(settled)};
  }

 private:
  struct Result {
    Candidate candidate;
    const Trial<T>* trial;
    double temperature;

    double loss() const { return trial->loss; }
  };

  MlpPlan plan_for(const Candidate& candidate, Index rows) const {
    MlpOptions options = options_;
    options.solver = candidate.solver;
    if (!options.hidden_layer_sizes) options.hidden_layer_sizes = candidate.layers;
    Dataset shape = trials_.sample();
    shape.samples = Samples(nullptr, rows, double(rows), false);
    return plan_mlp(options, shape, Start::fresh, 0, nullptr);
  }

  bool tempers() const {
    return classifies_ && plan_for({}, trials_.training_rows()).structure.loss == Loss::log_loss;
  }

  // The open options, for a fit to so many rows of this summed weight.
  Record changes(const Candidate& candidate, Index rows, double weight) const {
    const MlpPlan plan = plan_for(candidate, rows);
    const std::vector<Index>& sizes = plan.structure.layer_sizes;
    std::vector<Index> hidden(sizes.begin() + 1, sizes.end() - 1);
    const bool minibatches = uses_minibatches(candidate.solver);
    Index batch = rows, passes = plan.defaults.max_iter;
    if (minibatches) {
      const bool thorough = candidate.length == Length::thorough;
      const Index wanted = thorough || rows < 2000
                               ? plan.defaults.batch_size
                               : std::max<Index>(plan.defaults.batch_size, rows < 6000 ? 64 : 128);
      batch =
          std::min(rows, options_.batch_size.value_or(divide_up(rows, divide_up(rows, wanted))));
      const bool proxy = candidate.length == Length::proxy;
      const Index steps = proxy ? 250 : 400;
      if (!thorough)
        passes = std::min(passes, std::max<Index>(proxy ? 12 : 20, steps * batch / rows));
      for (Index& units : hidden) units = proxy ? std::min(units, proxy_units) : units;
    }

    Record open;
    if (!options_.solver) open.set_text("solver", name_of(candidate.solver, solver_names));
    if (!options_.hidden_layer_sizes) open.set_vector("hidden_layer_sizes", hidden);
    if (chooses_encoding_)
      open.set_text("encoding",
                    name_of(candidate.encoding.value_or(Encoding::robust), encoding_names));
    if (candidate.bins) open.set_integer("n_bins", *candidate.bins);
    if (!options_.max_iter)
      open.set_integer("max_iter",
                       std::max<Index>(1, Index(double(passes) * candidate.pass_share)));
    if (candidate.evidence)
      open.set_text("alpha", "evidence");
    else if (!options_.alpha && !options_.evidence)
      open.set_number("alpha",
                      candidate.decay * double(batch) / double(rows) * (weight / double(rows)));
    if (resists_wild_) {
      open.set_text("loss", "huber");
      open.set_number("huber_delta", wild_corner);
    }
    if (!minibatches) return open;
    if (!options_.batch_size) open.set_integer("batch_size", batch);
    if (!options_.learning_rate) open.set_text("learning_rate", "cosine");
    if (!options_.learning_rate_init &&
        options_.learning_rate.value_or(Schedule::cosine) == Schedule::cosine)
      open.set_number("learning_rate_init",
                      plan.defaults.peak_learning_rate * candidate.rate_share);
    if (!options_.dropout) open.set_number("dropout", candidate.dropout);
    if (!options_.input_noise) open.set_number("input_noise", candidate.noise);
    return open;
  }

  // A trial has one start, trains on all its rows, and is cut short of a length that costs too
  // much.
  Record trial_changes(const Candidate& candidate) const {
    const Index rows = trials_.training_rows();
    Record record = changes(candidate, rows, trials_.training_weight());
    const MlpPlan plan = plan_for(candidate, rows);
    const double pass_work = 6 * double(rows) * count_weights(plan.structure.layer_sizes);
    const Index most = candidate.solver == Solver::lm ? lm_trial_passes
                       : !uses_minibatches(candidate.solver)
                           ? full_batch_trial_passes
                           : std::clamp(Index(most_trial_work / pass_work), plan.defaults.max_iter,
                                        10 * plan.defaults.max_iter);
    const Index asked =
        options_.max_iter ? *options_.max_iter : record.integer("max_iter", 1, 1 << 30);
    record.set_integer("max_iter", std::min(asked, most));
    record.set_integer("n_init", 1);
    record.set_flag("early_stopping", false);
    record.set_flag("balance_classes", false);  // The trials' rows are balanced already.
    return record;
  }

  std::vector<Result> attempt(const std::vector<Candidate>& candidates) {
    std::vector<Record> records;
    for (const Candidate& candidate : candidates) records.push_back(trial_changes(candidate));
    std::vector<Result> results;
    for (Trial<T>* trial : trials_.run(records)) {
      Result& result = results.emplace_back(Result{candidates[results.size()], trial, 1});
      if (!tempers() || options_.temperature) continue;
      result.temperature = fit_temperature(trial->answers.view(), trials_.held_out());
      trials_.score(*trial);
    }
    return results;
  }
  Result attempt_one(const Candidate& candidate) { return attempt({candidate}).front(); }

  // Takes the best of `candidates` if it beats `best`, and returns whether one did.
  bool challenge(Result& best, const std::vector<Candidate>& candidates,
                 double standard_errors = 0) {
    if (candidates.empty() || trials_.out_of_time()) return false;
    const Trial<T>* const before = best.trial;
    for (const Result& result : attempt(candidates))
      if (trials_.better(*result.trial, *before, standard_errors) && result.loss() < best.loss())
        best = result;
    return best.trial != before;
  }

  static Candidate with_decay(Candidate candidate, double factor) {
    candidate.decay *= factor;
    return candidate;
  }

  // Walks downhill, and ends at the vertex of a parabola through the lowest three. Too much decay
  // gives a constant whatever its size, so the walk goes on down from there.
  Result walk_decay(const Candidate& start) {
    std::vector<Result> path = attempt({start, with_decay(start, decay_step)});
    const auto lowest = [&] {
      return std::min_element(path.begin(), path.end(),
                              [](auto& a, auto& b) { return a.loss() < b.loss(); });
    };
    while (!trials_.out_of_time()) {
      const Candidate low = path.front().candidate, high = path.back().candidate;
      const bool flat = path.front().loss() > 0.99 * trials_.constant_loss() && low.decay > 0.2 &&
                        path.front().loss() < 1.01 * lowest()->loss();
      const bool falling =
          lowest() == path.begin() && trials_.better(*path[0].trial, *path[1].trial, clear_gain);
      if ((falling || flat) && low.decay > least_decay)
        path.insert(path.begin(), attempt_one(with_decay(low, 1 / decay_step)));
      else if (lowest() == path.end() - 1 && high.decay < most_decay)
        path.push_back(attempt_one(with_decay(high, decay_step)));
      else
        break;
    }
    // A brief trial understates the need for decay, so less of it must be clearly better.
    auto at = lowest();
    while (at + 1 != path.end() && at->candidate.decay < first_decay &&
           !trials_.better(*at->trial, *at[1].trial, clear_gain))
      ++at;
    Result best = *at;
    best.candidate.decay = std::sqrt(best.candidate.decay * lowest()->candidate.decay);
    if (at != lowest()) return best;
    if (at == path.begin() || at == path.end() - 1 || !uses_minibatches(start.solver)) return best;
    const double below = at[-1].loss() - at->loss(), above = at[1].loss() - at->loss();
    if (const double vertex = (below - above) / (below + above) / 2; std::isfinite(vertex))
      best.candidate.decay *= std::pow(decay_step, vertex);
    return best;
  }

  // With the decay named, the length and the width are what is left to hold a network back.
  Result restrain(const Candidate& start) {
    Result best = attempt_one(start);
    for (bool gained = !options_.max_iter; gained && best.candidate.pass_share > 0.05;) {
      Candidate shorter = best.candidate;
      shorter.pass_share /= 2.5;
      gained = challenge(best, {shorter});
    }
    std::vector<Candidate> others;
    for (const Index units : {2, 8})
      if (!options_.hidden_layer_sizes) others.emplace_back(best.candidate).layers = {units};
    if (!options_.dropout && uses_minibatches(start.solver))
      others.emplace_back(best.candidate).dropout = 0.5;
    challenge(best, others);
    return best;
  }

  // Returns whether bins are far better than none.
  bool choose_encoding(Result& best) {
    if (best.candidate.encoding != Encoding::binned || trials_.out_of_time()) return false;
    Candidate plain = best.candidate, fine = best.candidate;
    plain.encoding = Encoding::robust;
    const Result without = attempt_one(plain);
    if (trials_.better(*without.trial, *best.trial, classifies_ ? clear_gain : 0)) {
      best = without;
      return false;
    }
    const Index numbers = trials_.sample().x.cols;
    const Index bins = trials_.sample(trial_changes(best.candidate)).x.cols - numbers;
    const Index factor =
        std::min(fine_bins / 8, (most_fine_inputs - numbers) / std::max<Index>(bins, 1));
    fine.bins = 8 * factor;
    if (factor > 1 && !options_.n_bins && trials_.better(*best.trial, *without.trial, 0.5))
      challenge(best, {fine}, 0.3);
    return without.loss() > 1.25 * best.loss() && share(best) > 2 * precise_share;
  }

  bool can_bin() const {
    constexpr Index most_binned_features = 300;
    const Dataset& data = trials_.sample();
    return chooses_encoding_ && data.inputs->encoder->n_features() <= most_binned_features;
  }

  Result search_minibatches(Candidate start) {
    if (can_bin()) start.encoding = Encoding::binned;
    if (options_.alpha) start.length = Length::brief;
    Result best = options_.alpha ? restrain(start) : walk_decay(start);
    const bool needs_bins = choose_encoding(best);
    const double proxy_loss = best.loss();
    if (!options_.alpha) {
      best.candidate.length = Length::brief;
      if (best.candidate.decay > noisy_decay / 2) {
        best.candidate.decay *= longer_decay;
        best.candidate.rate_share = 0.5;
      }
      if (!trials_.out_of_time()) best = attempt_one(best.candidate);
    }
    const bool noisy = options_.alpha ? best.candidate.pass_share < 1 || best.candidate.layers
                                      : best.candidate.decay > longer_decay * noisy_decay;
    const bool undertrained = best.loss() < 0.8 * proxy_loss;
    if ((!noisy && (!needs_bins || undertrained)) || share(best) < precise_share)
      try_thorough(best);
    try_levenberg_marquardt(best);
    return best;
  }

  double share(const Result& result) const {
    const double ratio = result.loss() / trials_.constant_loss();
    return std::isfinite(ratio) ? ratio : 1;  // The targets may be constant.
  }

  // A classifier gains from noise on its inputs. A regressor loses by any noise, and its decay
  // grows with the noise in the targets and with the inputs that it could be blamed on.
  void try_thorough(Result& best) {
    const Index inputs = trials_.sample().x.cols;
    Candidate smooth = best.candidate;
    smooth.length = Length::thorough;
    smooth.encoding = Encoding::robust;
    smooth.bins.reset();
    smooth.rate_share = 1;
    smooth.dropout = classifies_ ? 0.1 : 0;
    const bool jitters = classifies_ && options_.standardize && !takes_lazy_steps(trials_.sample());
    smooth.noise = jitters ? jitter(double(trials_.training_rows()), inputs) : 0;
    smooth.decay = classifies_
                       ? 0.5
                       : std::clamp(3 * share(best) * double(inputs), least_decay, 2 * noisy_decay);
    // It has a good record on clean tables, so for classes it wins unless it is clearly the worse.
    if (trials_.out_of_time()) return;
    const Result result = attempt_one(smooth);
    const bool few_plain_rows =
        trials_.held_out().samples.size() < 300 && trials_.sample().inputs->encoder->in_place();
    if (trials_.better(*best.trial, *result.trial,
                       !classifies_     ? 0
                       : few_plain_rows ? 2
                                        : clear_gain))
      return;
    best = result;
    if (classifies_ || options_.alpha) return;
    for (int step = 0; step < 3; ++step) {
      const double called_for = std::max(4 * share(best) * double(inputs), least_decay);
      if (called_for > best.candidate.decay / 2 ||
          !challenge(best, {with_decay(best.candidate, called_for / best.candidate.decay)}))
        break;
    }
  }

  void try_levenberg_marquardt(Result& best) {
    const bool minibatch_options = options_.batch_size || options_.learning_rate ||
                                   options_.learning_rate_init || options_.dropout ||
                                   options_.input_noise || options_.layer_learning_rates;
    if (options_.solver || minibatch_options || !plain_regression(options_, trials_.all()) ||
        share(best) > 0.1 || trials_.out_of_time())
      return;
    Candidate precise;
    precise.solver = Solver::lm;
    precise.evidence = !options_.alpha;
    const Index rows = trials_.all().samples.size();
    const double weights = count_weights(plan_for(precise, rows).structure.layer_sizes);
    if (weights > 600 || double(rows * trials_.all().y.cols) * weights * weights > 3e8) return;
    if (const Result result = attempt_one(precise); result.loss() < 0.7 * best.loss())
      best = result;
  }

  Result search_full_batch(Candidate start) {
    start.decay = 0.125;
    if (options_.alpha) return restrain(start);
    const MlpPlan plan = plan_for(start, trials_.all().samples.size());
    if (!options_.evidence && !plan.defaults.evidence) return walk_decay(start);
    Candidate by_evidence = start;
    by_evidence.evidence = !options_.evidence;
    const Result best = attempt_one(by_evidence);
    // The evidence over-fits few and noisy rows.
    if (options_.evidence || share(best) < 0.1) return best;
    const Result walked = walk_decay(start);
    return trials_.better(*walked.trial, *best.trial, 1) ? walked : best;
  }

  const MlpOptions& options_;
  Trials<T>& trials_;
  const bool classifies_, resists_wild_, chooses_encoding_;
};

}  // namespace

bool plan_mlp_trials(const MlpOptions& options, const Dataset& data, TrialPlan& plan) {
  using Kind = HeldOutLoss::Kind;
  if (options.hidden_layer_sizes && options.solver && (options.alpha || options.evidence))
    return false;
  const bool minibatches =
      uses_minibatches(options.solver.value_or(options.evidence ? Solver::lm : Solver::adam));
  // The final fit names what it cannot do with remote rows.
  if (data.samples.remote() &&
      ((options.solver && minibatches) || options.early_stopping.value_or(false)))
    return false;
  plan.loss = options.loss == Loss::huber      ? HeldOutLoss(Kind::huber, options.huber_delta)
              : options.loss == Loss::poisson  ? HeldOutLoss(Kind::poisson)
              : options.loss == Loss::quantile ? HeldOutLoss(Kind::quantile, options.quantile)
                                               : HeldOutLoss();
  plan.most_rows = minibatches && !data.samples.remote() ? 20000 : 5000;
  plan.wanted_held_out = 500;
  plan.balance_classes = options.balance_classes;
  return true;
}

template <class T>
Settlement<T> search_mlp(const MlpOptions& options, Trials<T>& trials) {
  return MlpSearch<T>(options, trials).run();
}

template Settlement<float> search_mlp(const MlpOptions&, Trials<float>&);
template Settlement<double> search_mlp(const MlpOptions&, Trials<double>&);

}  // namespace ncfast
