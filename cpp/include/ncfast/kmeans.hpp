// k-means clustering.
#pragma once

#include <memory>
#include <ncfast/row_model.hpp>
#include <vector>

namespace ncfast {

enum class KMeansInit {
  plus_plus,  ///< k-means++: rows drawn in proportion to their squared distance from the others.
  random      ///< Rows drawn by their weights.
};

/// A run stops once the centres' squared moves sum to at most `tol` (by default 1e-4) times the
/// mean variance of a feature, or after `max_iter` (300) passes. `n_init` defaults to 1, or to 10
/// for `KMeansInit::random`.
struct KMeansOptions : IterativeOptions {
  KMeansOptions() { standardize = false; }

  Index n_clusters = 8;
  KMeansInit init = KMeansInit::plus_plus;
  /// If not empty, the one start in place of `init`: (n_clusters, features) in raw units.
  Array<double> initial_centers;

  void describe(Fields& fields);
};

template <class T>
struct KMeansState;

/// Lloyd's algorithm. `partial_fit` keeps each centre at the mean of all the rows it has won, and
/// `transform` gives the distance to each centre. Distances are in scaled units, which are the
/// user's unless `standardize` is set. `fit` throws if there are fewer rows than clusters.
///
/// Tables are (rows, features) in raw units. Members throw unless the model is fitted.
template <class T>
class KMeans : public WithOptions<KMeans<T>, Unsupervised<T>, KMeansOptions> {
 public:
  static constexpr std::string_view kind_name = "KMeans";
  using KMeans::WithOptions::WithOptions;

  /// (n_clusters, features), in raw units.
  Array<double> centers() const;
  /// The cluster of each row of the last fit.
  const std::vector<int>& labels() const;
  /// The weighted sum of squared distances from those rows to their centres.
  double inertia() const;
  /// The same for other rows.
  double inertia(const Table& x, const Table& sample_weight = {}) const;
  /// (rows, 1): the nearest centre of each row.
  Array<int> predict(const Table& x) const;

  /// Becomes the model with these `centers` (clusters, features), fitted elsewhere with the given
  /// results. Throws if a centre is not finite or a label names none.
  void adopt(const Array<double>& centers, const Array<int>& labels = {}, double inertia = 0);

  InputPolicy input_policy() const override;
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;
  bool has_winners() const override { return true; }

 protected:
  void train(const Dataset& data, Start start) override;
  void rescale(const Rescaling& change) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  const KMeansState<T>& state() const;

  std::shared_ptr<const KMeansState<T>> state_;
};

extern template class KMeans<float>;
extern template class KMeans<double>;

}  // namespace ncfast
