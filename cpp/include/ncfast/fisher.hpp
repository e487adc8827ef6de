// Fisher's discriminant: the directions that best tell classes apart, and the classifier on them.
// Accessors throw unless the model is fitted. Errors and threads are as for every `Model`.
#pragma once

#include <memory>
#include <ncfast/linear_map.hpp>
#include <ncfast/rbf_kernel.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

struct DiscriminantOptions : CommonOptions {
  /// Columns of `transform`: at most classes - 1, and the number of features. Empty: that many.
  std::optional<Index> n_components;
  /// A weight for each class, in the order of their labels. Empty: their shares of the data.
  std::optional<std::vector<double>> priors;

  void describe(Fields& fields);
};

struct FisherOptions : DiscriminantOptions {
  /// How far, from 0 to 1, the covariance within classes moves to its diagonal or, without
  /// `standardize`, to a sphere. Empty: none with ten rows a feature to spare; else estimated.
  Auto<double> shrinkage;

  void describe(Fields& fields);
};

struct Discriminants;

/// What the linear and the kernel discriminant share. `transform` gives the projection, in which
/// classes have unit variance; the probabilities are those of Gaussians with one covariance.
/// Sums are in double whatever `T` is: they cancel, where classes are tight or features alike.
template <class T>
class Discriminant : public Classifier<T> {
 public:
  /// One for each class, in the order of their labels, summing to 1.
  const std::vector<double>& priors() const;
  /// Each component's share of the variance between classes.
  const std::vector<double>& explained_variance_ratio() const;
  /// The shrinkage that was used.
  double shrinkage() const;

  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  /// The padded features on which the discriminants act; by default the scaled rows.
  virtual View<double> features(const Table& x, Selection rows, Workspace& scratch) const;
  const Discriminants& discriminants() const;
  void write_state(Record& record) const override;
  void read_discriminants(const Record& record, Index width);

  std::shared_ptr<const Discriminants> discriminants_;
};

struct ClassScatter;

/// The linear discriminant. A fit reads tame numbers once, and needs a few matrices of features x
/// features or, with far fewer rows than features, of rows x features. Any sequence of
/// `partial_fit` calls gives the fit to all their rows, unless wild cells have to be clipped.
template <class T>
class FisherDiscriminant
    : public WithOptions<FisherDiscriminant<T>, Discriminant<T>, FisherOptions> {
 public:
  static constexpr std::string_view kind_name = "FisherDiscriminant";
  using FisherDiscriminant::WithOptions::WithOptions;

  /// The scores: one unit for two classes, else one for each.
  LinearMap weights() const;
  /// `transform`: a unit for each component.
  LinearMap projection() const;
  /// (classes, features), in raw units.
  Array<double> means() const;
  /// (features, features): pooled within the classes, in raw units, before shrinkage.
  Array<double> covariance() const;

  InputPolicy input_policy() const override;

 protected:
  std::shared_ptr<const Moments> measure_inputs(const Dataset& raw) override;
  void train(const Dataset& data, Start start) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  std::shared_ptr<const ClassScatter> scatter_;
};

/// The points whose images span a kernel discriminant.
enum class Landmarks {
  kmeans,  ///< Averages of rows. None is a row, even where a cluster has only one.
  random   ///< Distinct rows. With as many as there are rows, the fit is exact.
};

/// An empty `width`, `shrinkage` or `n_landmarks` is chosen by the log loss on held-out rows.
struct KernelFisherOptions : DiscriminantOptions {
  /// `gaussian` or `inverse_multiquadric`, which are inner products in some space.
  RbfKernel kernel = RbfKernel::gaussian;
  /// The kernel's width, in scaled units.
  Auto<double> width;
  /// How far, from 0 to 1, the covariance within classes moves to the identity of that space.
  Auto<double> shrinkage;
  /// Lowered to the number of distinct rows.
  Auto<Index> n_landmarks;
  Landmarks landmarks = Landmarks::kmeans;

  void describe(Fields& fields);
};

namespace rbf {
class Basis;
}

/// Fisher's discriminant in the space of a kernel. A fit takes time in proportion to rows x
/// landmarks^2 and memory to landmarks^2, and throws at once if that would not fit. Scores are
/// scaled and shifted so that the probabilities suit held-out rows.
template <class T>
class KernelFisherDiscriminant
    : public WithOptions<KernelFisherDiscriminant<T>, Discriminant<T>, KernelFisherOptions> {
 public:
  static constexpr std::string_view kind_name = "KernelFisherDiscriminant";
  using KernelFisherDiscriminant::WithOptions::WithOptions;

  /// (landmarks, n_inputs), in the units of `encode`.
  Array<double> landmarks() const;
  /// The width that was used, in scaled units.
  double width() const;
  /// The scores, from the kernel's values at the landmarks.
  LinearMap weights() const;

  Record settled_options() const override;
  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;
  InputPolicy input_policy() const override;
  double work_per_row() const override;

 protected:
  void train(const Dataset& data, Start start) override;
  View<double> features(const Table& x, Selection rows, Workspace& scratch) const override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  const rbf::Basis& basis() const;
  std::shared_ptr<const rbf::Basis> basis_;
};

extern template class Discriminant<float>;
extern template class Discriminant<double>;
extern template class FisherDiscriminant<float>;
extern template class FisherDiscriminant<double>;
extern template class KernelFisherDiscriminant<float>;
extern template class KernelFisherDiscriminant<double>;

}  // namespace ncfast
