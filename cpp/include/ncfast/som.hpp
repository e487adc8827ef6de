// Kohonen's self-organising map.
#pragma once

#include <memory>
#include <ncfast/metric.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

enum class Topology { hexagonal, rectangular, graph };
enum class SomAlgorithm {
  batch,  ///< In each pass, a unit becomes the mean of the rows that its neighbourhood wins.
  online  ///< Units move after each row.
};
enum class Neighborhood { gaussian, bubble };
enum class SomInit {
  pca,    ///< On the plane of the first two principal components.
  random  ///< On random rows.
};
/// What changes evenly from the start of a schedule to its end: log x, x or 1 / x.
enum class Decay { exponential, linear, inverse };

/// How `cluster_units` measures the distance between two groups of units.
enum class Linkage {
  /// As `average`, but shrunk for groups that won few rows, so that outliers join a cluster early.
  populations,
  average,  ///< The mean distance between their units.
  ward      ///< The rise in the sum of squares, with each unit weighted by its rows.
};

struct SomOptions : IterativeOptions {
  /// Hides that of `CommonOptions`. Empty: only if the columns are plainly in different units.
  Auto<bool> standardize;
  /// The sizes of groups of consecutive features. Each group counts alike, whatever its width.
  std::optional<std::vector<Index>> layers;
  /// Factors on the squared differences: one for each feature or, with `layers`, for each layer.
  std::optional<std::vector<double>> feature_weights;
  /// {rows, columns}, or {units} for a chain. By default about 5 sqrt(samples) units, with sides in
  /// the ratio of the data's two largest spreads.
  Auto<std::vector<Index>> shape;
  Topology topology = Topology::hexagonal;
  /// For `Topology::graph`: (units, units), with a link wherever an entry is not zero.
  Array<double> adjacency;
  /// Joins opposite edges. A hexagonal torus needs one row, or an even number.
  bool toroidal = false;
  /// `partial_fit` always uses the online rule.
  SomAlgorithm algorithm = SomAlgorithm::batch;
  /// At lattice distance d: exp(-d^2 / 2 sigma^2), or 1 for d <= sigma.
  Neighborhood neighborhood = Neighborhood::gaussian;
  Metric metric = Metric::euclidean;
  SomInit init = SomInit::pca;
  /// If not empty, the start in place of `init`: (units, features) in raw units.
  Array<double> initial_codebook;
  /// The neighbourhood's radius, in steps of the lattice: {start, end}, or one constant value.
  Auto<std::vector<double>> sigma;
  /// The same, in (0, 1], for the online rule.
  Auto<std::vector<double>> learning_rate;
  Decay decay = Decay::exponential;
  /// Passes, or calls of `partial_fit`, from the start values to the end values, which then hold.
  /// By default `max_iter` if that is given, and else chosen from the data.
  Auto<Index> decay_passes;
  /// Whether the online rule takes the rows in a new random order in each pass.
  bool shuffle = true;

  void describe(Fields& fields);
};

/// The lattice and schedule of a fitted map, with all that was left automatic filled in.
struct SomStructure {
  Index rows = 1, cols = 1;  ///< Unit `r * cols + c` is in row r, column c. A graph has one row.
  Topology topology = Topology::hexagonal;
  bool toroidal = false;
  Metric metric = Metric::euclidean;
  std::vector<double> sigma, learning_rate;  ///< {start, end}
};

template <class T>
struct SomState;

/// NaN is a missing value. Distances are in scaled units, which are the user's unless the map
/// standardises or weights them. Once the schedule has ended, a fit stops when a pass moves the
/// units by at most `tol` times the spread of the data, in root mean square.
///
/// Tables are (rows, features) in raw units. Members throw unless the map is fitted.
template <class T>
class Som : public WithOptions<Som<T>, Unsupervised<T>, SomOptions> {
 public:
  static constexpr std::string_view kind_name = "SOM";
  using Som::WithOptions::WithOptions;

  const SomStructure& structure() const;
  Index n_units() const { return structure().rows * structure().cols; }
  /// (units, n_inputs), in the units of `encode`.
  Array<double> codebook() const;
  /// The same in the units of `input_scaling()`.
  const Array<double>& scaled_codebook() const;
  /// (units, 2): x and y, with neighbours 1 apart; on a graph, 1 apart on average.
  const Array<double>& positions() const;
  /// (links, 2): each pair of neighbouring units, once.
  Array<int> edges() const;

  /// (rows, 1): each row's nearest unit, or -1 if the row is all NaN. `transform` gives that
  /// unit's position, or NaN.
  Array<int> predict(const Table& x) const;
  /// The mean distance from a row to its nearest unit. Throws if every row is all NaN.
  double quantization_error(const Table& x, const Table& sample_weight = {}) const;
  /// The share of rows whose two nearest units are not neighbours. Throws likewise.
  double topographic_error(const Table& x, const Table& sample_weight = {}) const;
  /// (map rows, map columns): each unit's mean Euclidean distance to its neighbours.
  Array<double> u_matrix() const;
  /// (map rows, map columns): how many rows each unit wins.
  Array<Index> hits(const Table& x) const;
  /// (units, 1): the commonest of the integer labels `y` among each unit's rows. A unit that wins
  /// no row takes the label of the nearest unit that does.
  Array<int> label_units(const Table& x, const Table& y, const Table& sample_weight = {}) const;
  /// (units, 1): groups of similar units, numbered from 0. Throws unless 1 <= n_clusters <= units.
  Array<int> cluster_units(Index n_clusters, Linkage linkage = Linkage::populations) const {
    return cluster_units(std::vector<Index>{n_clusters}, linkage);
  }
  /// The same, for whichever of these numbers of clusters has the widest silhouette.
  Array<int> cluster_units(std::vector<Index> candidates,
                           Linkage linkage = Linkage::populations) const;
  /// (rows, 1): minus the distance to the nearest unit, so low for an outlier; NaN if all NaN.
  template <class Out = Matrix<T>>
  Out score_samples(const Table& x) const {
    return this->answer(Output::values, x);
  }
  /// `x` with each NaN replaced from the row's nearest unit; a row of NaN becomes the mean. A
  /// missing category gets the number of the unit's strongest level.
  Array<double> impute(const Table& x) const;

  InputPolicy input_policy() const override;
  Index output_size(Output output) const override {
    return output == Output::transform ? 2 : output == Output::values;
  }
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
  const SomState<T>& state() const;

  std::shared_ptr<const SomState<T>> state_;
};

struct SupervisedSomOptions : SomOptions {
  /// The targets' share, in [0, 1), of the variance by which the map is organised.
  double target_weight = 0.5;

  void describe(Fields& fields);
};

template <class T>
struct SupervisedMap;

/// A map that is trained on inputs and targets side by side, and asked by inputs alone. An answer
/// is the mean of the units' values, weighted by (nearest distance / own distance)^8. The metric is
/// Euclidean, and a fit reads a sample of a very large table. Members throw unless it is fitted.
template <class Base>
class SupervisedSom : public Base {
  using T = typename Base::Scalar;

 public:
  /// The map of the inputs, with the same units.
  Som<T> som() const;
  /// (units, outputs): each class's share, or the targets in raw units.
  const Array<double>& unit_values() const;

  InputPolicy input_policy() const override;
  double work_per_row() const override;

 protected:
  void learn(const Dataset& data, Start start, Index outputs);
  void blend(const Table& x, Selection rows, View<T> out, bool shares, Workspace& scratch) const;
  void write_state(Record& record) const override;
  void read_map(const Record& record, Index outputs);

 private:
  const SupervisedSomOptions& map_options() const {
    return static_cast<const SupervisedSomOptions&>(this->common_options());
  }
  const SupervisedMap<T>& state() const;

  std::shared_ptr<const SupervisedMap<T>> state_;
};

template <class T>
class SomClassifier
    : public WithOptions<SomClassifier<T>, SupervisedSom<Classifier<T>>, SupervisedSomOptions> {
 public:
  static constexpr std::string_view kind_name = "SOMClassifier";
  using SomClassifier::WithOptions::WithOptions;

  /// It has probabilities, but no scores.
  Index output_size(Output output) const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;
  bool has_winners() const override { return true; }

 protected:
  void train(const Dataset& data, Start start) override;
  void read_state(const Record& record) override;
};

template <class T>
class SomRegressor
    : public WithOptions<SomRegressor<T>, SupervisedSom<Regressor<T>>, SupervisedSomOptions> {
 public:
  static constexpr std::string_view kind_name = "SOMRegressor";
  using SomRegressor::WithOptions::WithOptions;

  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void read_state(const Record& record) override;
};

extern template class Som<float>;
extern template class Som<double>;
extern template class SupervisedSom<Classifier<float>>;
extern template class SupervisedSom<Classifier<double>>;
extern template class SupervisedSom<Regressor<float>>;
extern template class SupervisedSom<Regressor<double>>;
extern template class SomClassifier<float>;
extern template class SomClassifier<double>;
extern template class SomRegressor<float>;
extern template class SomRegressor<double>;

}  // namespace ncfast
