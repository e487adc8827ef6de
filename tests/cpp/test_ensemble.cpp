#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/boosting.hpp>
#include <ncfast/committee.hpp>
#include <ncfast/mlp.hpp>

#include "models/experts/objective.hpp"

namespace ncfast {
namespace {

// Points of a square, with the height |x0| and the quadrant's parity as targets.
struct Square {
  Array<double> x{203, 2}, height{203};
  Array<int> parity{203};

  Square() {
    Random random(1);
    for (double& value : x) value = random.uniform(-1, 1);
    for (Index i = 0; i < x.rows(); ++i) {
      height[i] = std::abs(x(i, 0));
      parity[i] = x(i, 0) * x(i, 1) > 0;
    }
  }
};

template <class M>
std::shared_ptr<const Model> small_network() {
  MlpOptions options;
  options.hidden_layer_sizes = std::vector<Index>{5};
  options.solver = Solver::lbfgs;
  options.alpha = 0.01;
  options.max_iter = 60;
  return std::make_shared<M>(options);
}

template <class M, class Y>
void expect_learns_and_survives_a_file(M model, const Array<double>& x, const Array<Y>& y) {
  model.options.random_state = 0;
  EXPECT_THROW(model.predict(x), std::invalid_argument);
  model.fit(x, y);
  EXPECT_GT(model.score(x, y), 0.95) << model.kind();
  const std::string path = testing::TempDir() + "ensemble.ncfast";
  model.save(path);
  const M loaded = load<M>(path);
  EXPECT_EQ(loaded.to_bytes(), model.to_bytes());
  EXPECT_EQ(loaded.score(x, y), model.score(x, y));
}

template <class T>
class EnsembleTest : public testing::Test {};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(EnsembleTest, Scalars);

TYPED_TEST(EnsembleTest, EveryKindLearnsAndSurvivesAFile) {
  using T = TypeParam;
  const Square data;
  CommitteeOptions committee;
  committee.estimator = {small_network<MlpClassifier<T>>()};
  expect_learns_and_survives_a_file(CommitteeClassifier<T>(committee), data.x, data.parity);
  committee.estimator = {small_network<MlpRegressor<T>>(),
                         std::make_shared<MixtureOfExpertsRegressor<T>>()};
  committee.weights = CommitteeWeights::optimal;
  expect_learns_and_survives_a_file(CommitteeRegressor<T>(committee), data.x, data.height);
  expect_learns_and_survives_a_file(BoostingClassifier<T>(), data.x, data.parity);
  expect_learns_and_survives_a_file(BoostingRegressor<T>(), data.x, data.height);
  expect_learns_and_survives_a_file(MixtureOfExpertsClassifier<T>(), data.x, data.parity);
  expect_learns_and_survives_a_file(MixtureOfExpertsRegressor<T>(), data.x, data.height);
}

TEST(Ensemble, RefusesMembersOfAnotherTypeOrShape) {
  const Square data;
  CommitteeRegressor<double> model;
  model.options.estimator = {small_network<MlpRegressor<float>>()};
  EXPECT_THROW(model.fit(data.x, data.height), std::invalid_argument);
  model.options.estimator = {small_network<MlpRegressor<double>>()};
  model.fit(data.x, data.height);
  EXPECT_THROW(model.member(10), std::invalid_argument);
  Record record = model.record();
  record.set_integer("n_outputs", 2);
  EXPECT_THROW(from_record(record), std::invalid_argument);
}

void expect_gradient_matches_differences(const ExpertsShape& shape) {
  const Square square;
  ExpertsState<double> state;
  state.shape = shape;
  state.parameters = Parameters<double>(state.build(), 0);
  state.targets = Scaling(2);
  const Layout<double>& layout = state.parameters.layout;
  std::vector<double> values(layout.count()), slopes(layout.count());
  for (double& value : values) value = state.parameters.random.uniform(-1, 1);

  const Scaling input(2);
  const Table y = shape.classifies ? Table(square.parity) : Table(square.x);
  const Dataset data{square.x, y, Samples(203, square.height), {}, {}};
  const ExpertsObjective<double> objective(state, input, data, shape.classifies ? 0 : 0.3);
  const auto sums_at = [&](Index moved, double step) {
    std::vector<double> near = values;
    near[moved] += step;
    layout.unpack(near.data(), state.parameters.data());
    return objective.sum(state.parameters.data(), data.samples.rows(), step == 0);
  };
  layout.pack(sums_at(0, 0).data(), slopes.data());
  for (Index i = 0; i < layout.count(); ++i)
    EXPECT_NEAR(slopes[i], (sums_at(i, 1e-5).back() - sums_at(i, -1e-5).back()) / 2e-5, 1e-6) << i;
}

TEST(Experts, GradientsMatchDifferences) {
  using Sizes = std::vector<Index>;
  for (const bool classifies : {false, true})
    for (const Sizes& expert : {Sizes{2, 2}, Sizes{2, 3, 2}})
      for (const Sizes& gate : {Sizes{2, 3}, Sizes{2, 4, 3}})
        expect_gradient_matches_differences({3, expert, gate, Activation::tanh, classifies});
}

template <class T>
PaddedMatrix<T> noise(Index rows, Index cols, Random& random) {
  PaddedMatrix<T> matrix(rows, cols);
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < cols; ++j) matrix(i, j) = T(random.uniform(-1, 1));
  return matrix;
}

template <class T>
void expect_grams_match_loops(const ExpertsKernels<T>& experts) {
  Random random(2);
  const PaddedMatrix<T> x = noise<T>(5, 37, random), factors = noise<T>(13, 37, random);
  std::vector<double> sums(15 * 13, 1.0);
  experts.add_grams(x.view(), factors.view(), sums.data());
  const double* found = sums.data();
  for (Index b = 0; b < 5; ++b)
    for (Index a = 0; a <= b; ++a)
      for (Index g = 0; g < 13; ++g) {
        double expected = 1;
        for (Index i = 0; i < 37; ++i) expected += x(a, i) * x(b, i) * factors(g, i);
        EXPECT_NEAR(*found++, expected, 1e-5);
      }
}

// Three experts with two outputs each.
template <class T>
void expect_inference_matches_loops(const ExpertsKernels<T>& experts, bool gaussian) {
  Random random(3);
  const PaddedMatrix<T> net = noise<T>(9, 37, random), weights = noise<T>(1, 37, random);
  const PaddedMatrix<T> log_noise = noise<T>(gaussian ? 3 : 0, 2, random);
  PaddedMatrix<T> deltas = net, targets(2, 37), extras(9, 37), shares(3, 37), losses(1, 37);
  for (Index i = 0; i < 37; ++i) targets(i % 2, i) = 1;
  experts.infer({deltas.view(), targets.view(), log_noise.view(), weights.row(0), extras.view(),
                 shares.view(), losses.view()});
  for (Index i = 0; i < 37; ++i) {
    const auto power = [&](Index row) { return std::exp(double(net(row, i))); };
    double gate[3], joint[3], total = 0;
    for (Index k = 0; k < 3; ++k) {
      joint[k] = gate[k] = power(6 + k) / (power(6) + power(7) + power(8));
      if (!gaussian) joint[k] *= power(2 * k + i % 2) / (power(2 * k) + power(2 * k + 1));
      for (Index j = 0; j < 2 && gaussian; ++j) {
        const double sigma = std::exp(log_noise(k, j));
        const double z = (net(2 * k + j, i) - targets(j, i)) / sigma;
        joint[k] *= std::exp(-z * z / 2) / (sigma * std::sqrt(2 * M_PI));
      }
      total += joint[k];
    }
    EXPECT_NEAR(losses(0, i), -weights(0, i) * std::log(total), 1e-4);
    for (Index k = 0; k < 3; ++k) {
      EXPECT_NEAR(shares(k, i), weights(0, i) * joint[k] / total, 1e-5);
      EXPECT_NEAR(deltas(6 + k, i), weights(0, i) * gate[k] - shares(k, i), 1e-5);
    }
  }
}

TYPED_TEST(EnsembleTest, KernelsMatchPlainLoopsAtEveryInstructionSet) {
  for (int isa = 0; isa <= int(active_isa()); ++isa) {
    const auto experts = kernels_for<ExpertsKernels<TypeParam>>(Isa(isa));
    expect_grams_match_loops(experts);
    expect_inference_matches_loops(experts, false);
    expect_inference_matches_loops(experts, true);
  }
}

}  // namespace
}  // namespace ncfast
