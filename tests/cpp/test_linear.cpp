#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/fisher.hpp>
#include <ncfast/single_layer.hpp>
#include <ncfast/threshold_network.hpp>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "kernels/linear.hpp"

namespace ncfast {
namespace {

template <class T>
PaddedMatrix<T> uniform(Index rows, Index cols, Random& random) {
  PaddedMatrix<T> values(rows, cols);
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < cols; ++j) values(i, j) = T(random.uniform(-0.4, 0.4));
  return values;
}

template <class A, class B>
void expect_near(const A& actual, const B& expected, double tolerance) {
  for (Index i = 0; i < expected.rows(); ++i)
    for (Index j = 0; j < expected.cols(); ++j)
      ASSERT_NEAR(actual(i, j), expected(i, j), tolerance);
}

// One step of a rule in plain loops, for six units: as pairs, those of four classes.
template <class T>
void plain_step(Rule rule, const T* x, const T* t, int code, double rate, Array<double>& w) {
  const Array<double> old = w;
  std::vector<double> y(w.rows());
  for (Index j = 0; j < w.rows(); ++j)
    for (Index i = 0; i < w.cols(); ++i) y[j] += old(j, i) * x[i];
  const auto highest = [&](Index except) {
    Index best = except == 0;
    for (Index j = 0; j < w.rows(); ++j) best = j != except && y[j] > y[best] ? j : best;
    return best;
  };
  constexpr int low[] = {0, 0, 0, 1, 1, 2}, high[] = {1, 2, 3, 2, 3, 3};
  const auto change = [&](Index j, Index i) -> double {
    const auto corrected = [&](int sign) { return sign * y[j] <= 0 ? sign * x[i] : 0; };
    switch (rule) {
      case Rule::perceptron_ovr: return corrected(j == code ? 1 : -1);
      case Rule::perceptron_ovo: return corrected((high[j] == code) - (low[j] == code));
      case Rule::perceptron_argmax: return ((j == code) - (j == highest(-1))) * x[i];
      case Rule::delta: return (t[j] - std::tanh(y[j])) / std::pow(std::cosh(y[j]), 2) * x[i];
      case Rule::correlation: return t[j] * x[i];
      case Rule::outstar: return (t[j] - old(j, i)) * x[i];
      case Rule::hebb: return y[j] * x[i];
      case Rule::wta: return j == highest(-1) ? x[i] - old(j, i) : 0;
      default: break;
    }
    double residual = x[i];
    for (Index k = 0; k < (rule == Rule::oja ? w.rows() : j + 1); ++k) residual -= y[k] * old(k, i);
    return y[j] * residual;
  };
  for (Index j = 0; j < w.rows(); ++j) {
    double squares = 0;
    for (Index i = 0; i < w.cols(); ++i) squares += std::pow(w(j, i) += rate * change(j, i), 2);
    for (Index i = 0; i < w.cols() && rule == Rule::hebb; ++i) w(j, i) /= std::sqrt(squares);
  }
}

constexpr int codes[] = {2, 0, 3, 1, 1, 3, 0, 2, 2};

template <class T>
void check_rules(Isa isa, Index inputs) {
  Random random(inputs);
  const PaddedMatrix<T> x = uniform<T>(9, inputs, random), targets = uniform<T>(9, 6, random);
  for (int rule = 0; rule <= int(Rule::wta); ++rule) {
    SCOPED_TRACE(rule);
    PaddedMatrix<T> weights = uniform<T>(6, inputs, random), scratch(2, inputs + 10);
    Array<double> expected(weights.view());
    RuleBatch<T> batch;
    batch.rule = Rule(rule);
    batch.activation = Activation::tanh;
    batch.rate = T(0.125);
    batch.weights = weights.view();
    batch.x = x.view();
    batch.targets = targets.view();
    batch.codes = codes;
    batch.classes = 4;
    batch.outputs = scratch.row(0);
    batch.residual = scratch.row(1);
    kernels_for<LinearKernels<T>>(isa).learn(batch);
    for (Index i = 0; i < 9; ++i)
      plain_step(Rule(rule), x.row(i), targets.row(i), codes[i], 0.125, expected);
    expect_near(weights, expected, sizeof(T) == 4 ? 1e-5 : 1e-13);
  }
}

void check_centring(Isa isa, Index width) {
  Random random(width);
  PaddedMatrix<double> rows = uniform<double>(9, width, random), sums(4, width);
  const PaddedMatrix<double> origins = uniform<double>(4, width, random);
  const double weights[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  PaddedMatrix<double> centred = rows, expected = sums;
  for (Index i = 0; i < 9; ++i)
    for (Index j = 0; j < width; ++j) {
      expected(codes[i], j) += weights[i] * (centred(i, j) -= origins(codes[i], j));
      centred(i, j) *= std::sqrt(weights[i]);
    }
  kernels_for<LinearKernels<double>>(isa).center_by_class(rows.view(), codes, weights,
                                                          origins.view(), sums.view());
  expect_near(rows, centred, 1e-13);
  expect_near(sums, expected, 1e-13);
}

TEST(LinearKernels, MatchPlainLoops) {
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (const Index inputs : {2, 16, 21}) {
      check_rules<float>(Isa(isa), inputs);
      check_rules<double>(Isa(isa), inputs);
      check_centring(Isa(isa), inputs);
    }
}

// Three blobs in a row, far from the origin.
struct SingleLayers : testing::Test {
  Array<double> x{90, 2};
  std::vector<int> labels;

  SingleLayers() {
    Random random(1);
    for (int i = 0; i < 90; ++i) {
      labels.push_back(i % 3 * 5 - 7);
      x(i, 0) = 1000 + 4 * (i % 3) + random.uniform();
      x(i, 1) = random.uniform();
    }
  }

  template <class M>
  static M through_file(const M& model) {
    const std::string path = testing::TempDir() + std::string(M::kind_name) + ".ncfast";
    model.save(path);
    const M loaded = load<M>(path);
    std::remove(path.c_str());
    return loaded;
  }

  template <class M>
  void check_classifier() {
    M model;
    model.options.random_state = 0;
    model.fit(x, labels);
    const M loaded = through_file(model);
    EXPECT_EQ(loaded.score(x, labels), 1);
    Workspace scratch = loaded.make_workspace();
    EXPECT_EQ(loaded.predict(x.view().slice({4, 1}), scratch), labels[4]);
  }
};

TEST_F(SingleLayers, ClassifiersTrainSaveAndPredict) {
  check_classifier<Perceptron<float>>();
  check_classifier<FisherDiscriminant<float>>();
  check_classifier<KernelFisherDiscriminant<double>>();
}

TEST_F(SingleLayers, WidrowHoffFindsALine) {
  std::vector<double> y;
  for (Index i = 0; i < x.rows(); ++i) y.push_back(2 * x(i, 0) - 3 * x(i, 1));
  SingleLayerRegressor<double> model;
  model.options.random_state = 0;
  model.fit(x, y);
  EXPECT_NEAR(through_file(model).weights().coef(0, 1), -3, 1e-6);
  EXPECT_NEAR(through_file(model).score(x, y), 1, 1e-9);
}

TEST_F(SingleLayers, SangerFindsTheLongAxis) {
  HebbianNetwork<float> model;
  model.options.random_state = 0;
  model.fit(x);
  EXPECT_NEAR(std::abs(through_file(model).components()(0, 0)), 1, 1e-3);
  expect_near(model.inverse_transform(model.transform<Array<float>>(x)), x, 0.01);
}

TEST_F(SingleLayers, XorTakesTwoLayers) {
  Array<int> inputs(4, 2);
  inputs(1, 1) = inputs(2, 0) = inputs(3, 0) = inputs(3, 1) = 1;
  const std::vector<int> outputs{0, 1, 1, 0};
  const auto network = through_file(ThresholdNetwork<float>::from_truth_table(inputs, outputs));
  EXPECT_EQ(network.layers().size(), 2u);
  expect_near(network.predict<Array<float>>(inputs), Array<int>(outputs), 0);
}

}  // namespace
}  // namespace ncfast
