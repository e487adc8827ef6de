// The members of a committee or a boosted ensemble: their training, errors and predictions.
#pragma once

#include <ncfast/ensemble.hpp>

#include "base/blocks.hpp"
#include "base/random.hpp"
#include "train/driver.hpp"

namespace ncfast {

constexpr Index most_members = 100'000;

template <class T>
struct Members {
  std::vector<std::shared_ptr<const RowModel<T>>> models;
  std::vector<double> weights, errors;
  Index columns = 0;  ///< Classes or targets.
  /// If set, probabilities are the softmax of the shares of the vote over this.
  std::optional<double> temperature;

  Index size() const { return length(models); }
  double work_per_row() const;

  /// Member `m`'s prediction for the rows, as a padded (rows, columns).
  View<T> prediction(Index m, Combination rule, const Table& x, Selection rows,
                     Workspace& scratch) const;
  /// Those of all members, into `out` (rows, members * columns).
  void predictions(Combination rule, const Table& x, Selection rows, View<T> out,
                   Workspace& scratch) const;
  /// Adds member `m`'s weighted prediction to `sums` (rows, columns).
  void add_prediction(Index m, Combination rule, const Table& x, Selection rows, View<double> sums,
                      Workspace& scratch) const;
  /// The sum of all the weighted predictions.
  View<double> tally(Combination rule, const Table& x, Selection rows, Workspace& scratch) const;
};

/// The weighted median of the values added so far: the least that has half the weight at or below
/// it.
class RunningMedian {
 public:
  RunningMedian(Index capacity, Workspace& scratch) : sorted_(scratch.take<Entry>(capacity)) {}

  void clear() {
    size_ = 0;
    total_ = 0;
  }
  void add(double value, double weight);
  double median() const;

 private:
  struct Entry {
    double value, weight;
  };

  Entry* sorted_;
  Index size_ = 0;
  double total_ = 0;
};

/// Whether `prototype` computes in `T`, and is a classifier or a regressor as `data` needs.
template <class T>
bool suits_task(const Model& prototype, const Dataset& data) {
  return data.classes.size() > 0 ? dynamic_cast<const Classifier<T>*>(&prototype) != nullptr
                                 : dynamic_cast<const Regressor<T>*>(&prototype) != nullptr;
}

/// A copy of a suitable `prototype`, with the options that it takes from its ensemble.
template <class T>
std::shared_ptr<RowModel<T>> inheriting(const Model& prototype, const EnsembleOptions& options);

/// Replaces the shares of the vote in one row by their softmax at `temperature`.
void soften_votes(double* shares, Index classes, double temperature);

/// What every member is trained on and scored by. Keeps references to its arguments.
template <class T>
class MemberTrainer {
 public:
  MemberTrainer(const EnsembleOptions& options, const Dataset& data);

  const Scaling& targets() const { return targets_; }
  bool classifies() const { return data_.classes.size() > 0; }
  Index columns() const { return classifies() ? data_.classes.size() : data_.y.cols; }

  /// Throws unless `prototype` can learn this data in `T`.
  void require_suitable(const Model& prototype) const;
  /// A fresh copy of a suitable `prototype`, fitted to `samples` of the data.
  std::shared_ptr<const RowModel<T>> train(const Model& prototype, Samples samples,
                                           Random& random) const;
  /// For each of the `rows`: 1 for a wrong label, or the length of the standardised error.
  void errors(const RowModel<T>& member, Selection rows, T* out, Workspace& scratch) const;
  /// Calls `round(m)` for up to `count` members, under the time limit and the callback.
  Report run(Index count, const std::function<Pass(Index)>& round) const;

 private:
  const EnsembleOptions& options_;
  const Dataset& data_;
  Scaling targets_;
};

extern template struct Members<float>;
extern template struct Members<double>;
extern template class MemberTrainer<float>;
extern template class MemberTrainer<double>;

}  // namespace ncfast
