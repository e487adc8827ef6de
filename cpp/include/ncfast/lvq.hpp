// Learning vector quantisation: classification by the nearest of a few labelled prototypes.
#pragma once

#include <memory>
#include <ncfast/gradient_options.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

enum class LvqRule {
  lvq1,    ///< The winner moves towards a row of its class, and away from any other.
  olvq1,   ///< The same, with a rate for each prototype that adapts itself.
  lvq2_1,  ///< A row near the border between a right and a wrong winner moves both.
  lvq3,    ///< The same, and two right winners both move towards the row.
  glvq,    ///< Descends a smooth count of errors.
  gmlvq    ///< The same, while learning a matrix for the distance.
};

enum class LvqInit {
  kmeans,  ///< The k-means centres of each class.
  random   ///< Random rows of each class.
};

/// The four online rules use `learning_rate`, `learning_rate_init`, `shuffle` and early stopping;
/// their automatic schedule falls linearly to zero. No rule has weight decay.
struct LvqOptions : GradientOptions {
  LvqRule rule = LvqRule::glvq;
  /// One count for all classes, or one for each. No class gets more prototypes than it has rows.
  /// By default half the square root of the class's size, from 1 to 32; fewer for wide data.
  Auto<std::vector<Index>> prototypes_per_class;
  LvqInit init = LvqInit::kmeans;
  /// If not empty, the start in place of `init`: (prototypes, features) in raw units, by class.
  Array<double> initial_prototypes;
  /// If not null, a `Som` whose labelled units are the start, and whose scaling is adopted. One
  /// that is not fitted is copied and fitted first.
  std::shared_ptr<const Model> initial_map;
  /// `lvq2_1` and `lvq3`: the relative width of the border in which a row moves its winners.
  double window = 0.3;
  /// `lvq3`: the factor on the rate when both winners are right; Kohonen's epsilon.
  double same_class_rate = 0.1;
  /// `glvq` and `gmlvq`: a row costs logistic(steepness (d+ - d-) / (d+ + d-)), where d+ and d- are
  /// the squared distances to the nearest right and wrong prototypes.
  double steepness = 10;
  /// `gmlvq`: the rank of the matrix. By default the number of features, up to 128.
  Auto<Index> n_components;
  /// `gmlvq`: a row also costs this times the sum of the square roots of the relevances, less 1,
  /// which drives those of useless features to zero. By default it falls as there are more rows.
  Auto<double> sparsity;

  void describe(Fields& fields);
};

template <class T>
struct LvqState;

/// NaN is a missing value: distances leave it out, and a row that is all NaN is answered from the
/// classes' priors. Members throw unless the model is fitted.
///
/// A class's probability falls as a power of the distance to its nearest prototype, with an
/// exponent that is fitted to the training rows. `transform` gives coordinates in which the model's
/// distance is Euclidean, with missing values filled from the winner; for `gmlvq`, the most
/// relevant come first.
template <class T>
class LvqClassifier : public WithOptions<LvqClassifier<T>, Classifier<T>, LvqOptions> {
 public:
  static constexpr std::string_view kind_name = "LVQClassifier";
  using LvqClassifier::WithOptions::WithOptions;

  /// (prototypes, features) in raw units, class by class.
  Array<double> prototypes() const;
  /// Each prototype's class, as a place in `classes().values`.
  const std::vector<int>& prototype_codes() const;
  /// (features, features): the squared distance is proportional to v' R v, for a difference v in
  /// the units of `input_scaling()`. The trace of R is 1.
  Array<double> relevance_matrix() const;
  /// Its diagonal, (features, 1).
  Array<double> relevances() const;
  const SolverChoices& choices() const;

  InputPolicy input_policy() const override;
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  const LvqState<T>& state() const;

  std::shared_ptr<const LvqState<T>> state_;
};

extern template class LvqClassifier<float>;
extern template class LvqClassifier<double>;

}  // namespace ncfast
