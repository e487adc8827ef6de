// Trial fits: how a supervised model chooses its open options on the user's own rows.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <ncfast/assessment.hpp>
#include <ncfast/row_model.hpp>

#include "data/folds.hpp"
#include "models/common/held_out_loss.hpp"

namespace ncfast {

/// With fewer different rows than this, held-out ones would show little, and there are no trials.
constexpr Index least_trial_rows = 50;

/// Its answers for the held-out rows are in the order of `Trials::held_out()`.
template <class T>
struct Trial {
  Record changes;
  std::vector<std::shared_ptr<const RowModel<T>>> models;  ///< One for each fold.
  Array<double> answers;  ///< Class probabilities, or predicted targets.
  std::vector<double> row_losses;
  double loss = 0;  ///< Infinite if an answer was not finite.
};

/// What a family asks of its trials.
struct TrialPlan {
  HeldOutLoss loss = HeldOutLoss();
  Index most_rows = 20000;  ///< A larger table is sampled.
  /// Folds are held out in turn until they have this many rows, or all have been.
  Index wanted_held_out = 600;
  bool balance_classes = false;
};

/// A trial is a copy of the model with some options changed, fitted without trials of its own. The
/// user's validation set, if there is one, takes the place of the folds.
template <class T>
class Trials {
 public:
  /// Keeps references to `model` and to `raw`, the data of its fit.
  Trials(const RowModel<T>& model, const Dataset& raw, const CommonOptions& input_options,
         TrialPlan plan);

  /// Whether there are enough different rows.
  bool possible() const { return !splits_.empty(); }

  /// The rows of the trials, with the columns of the model's own encoding.
  const Dataset& sample() const { return encoded({}).sample; }
  /// The same under the `encoding` and `n_bins` that `changes` may name.
  const Dataset& sample(const Record& changes) const { return encoded(changes).sample; }
  /// The training rows of one trial.
  Index training_rows() const { return splits_.front().training.size(); }
  /// Their summed weight.
  double training_weight() const { return splits_.front().training.total_weight(); }
  /// The data of the final fit, with raw inputs unless it is a member's.
  const Dataset& all() const { return raw_; }
  /// The held-out rows of all folds, with raw inputs.
  const Dataset& held_out() const { return held_out_; }
  /// Those of one fold, encoded as for a trial with these `changes`.
  Dataset held_out_of(Index fold, const Record& changes) const;
  /// `all()`, with the columns of the model's own encoding.
  Dataset encoded_data() const;
  const CommonOptions& input_options() const { return input_options_; }
  const HeldOutLoss& loss() const { return plan_.loss; }
  double constant_loss() const { return constant_loss_; }
  /// Whether `max_time` leaves no room for more. `run` does not ask.
  bool out_of_time() const;

  /// Runs a trial for each of `changes`, side by side. The results live as long as this object.
  std::vector<Trial<T>*> run(const std::vector<Record>& changes);
  Trial<T>& run(const Record& changes) { return *run(std::vector{changes}).front(); }
  /// Works out the losses again, after `trial.answers` were changed.
  void score(Trial<T>& trial) const;
  /// Whether `a` has the lower loss by this many standard errors of the paired difference.
  bool better(const Trial<T>& a, const Trial<T>& b, double standard_errors) const;

  /// The figures of the trial that won, whose final fit has the `settled` options.
  Assessment assess(const Trial<T>& winner, Record settled) const;
  /// What is left of `max_time`.
  std::optional<double> time_left() const;

 private:
  struct Encoded {
    Dataset sample;
    Table held_out;
  };

  const Encoded& encoded(const Record& changes) const;
  std::shared_ptr<RowModel<T>> configured(const Record& changes) const;
  std::vector<double> importances(const Trial<T>& winner) const;

  const RowModel<T>& model_;
  const Dataset& raw_;
  CommonOptions input_options_;
  TrialPlan plan_;
  Dataset sample_, held_out_;
  std::vector<Split> splits_;
  double constant_loss_ = 0;
  mutable std::map<std::pair<Auto<Encoding>, Auto<Index>>, Encoded> encodings_;
  std::deque<Trial<T>> trials_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// What a family's search ends with.
template <class T>
struct Settlement {
  const Trial<T>& winner;  ///< The trial that is most like the final fit.
  Record options;          ///< The changes for that fit.
};

extern template class Trials<float>;
extern template class Trials<double>;

}  // namespace ncfast
