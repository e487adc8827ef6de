#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/custom.hpp>
#include <ncfast/minimise.hpp>
#include <ncfast/mlp.hpp>
#include <ncfast/own_model.hpp>
#include <ncfast/sequential.hpp>

#include "allocations.hpp"
#include "base/random.hpp"

namespace ncfast {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr Solver all_solvers[] = {Solver::sgd, Solver::adam, Solver::rprop, Solver::steepest,
                                  Solver::cg,  Solver::scg,  Solver::lbfgs, Solver::lm};

MatrixXd uniform(Index rows, Index cols, std::uint64_t seed) {
  Random random(seed);
  MatrixXd values(rows, cols);
  for (Index i = 0; i < values.size(); ++i) values(i) = random.uniform(-1, 1);
  return values;
}

// y = x W, with errors in its derivatives unless their factors are 1.
struct Linear : CustomLayer<double> {
  explicit Linear(Index n, double on_inputs = 1, double on_weights = 1)
      : units(n), input_factor(on_inputs), weight_factor(on_weights) {}

  LayerShape shape(Index inputs) const override { return {units, inputs, units}; }
  void forward(In w, In x, Out y) const override { y = x.lazyProduct(w); }
  void backward(In w, In, In dy, Out dx) const override {
    dx = input_factor * dy.lazyProduct(w.transpose());
  }
  void add_gradient(In, In x, In dy, Out gradient) const override {
    gradient += weight_factor * x.transpose().lazyProduct(dy);
  }

  Index units;
  double input_factor, weight_factor;
};

struct Squares : CustomLoss<double> {
  void evaluate(In y, In targets, Losses losses, Out dy) const override {
    dy = y - targets;
    losses = dy.rowwise().squaredNorm() / 2;
  }
};

GradientOptions briefly(Solver solver) {
  GradientOptions options;
  options.solver = solver;
  options.max_iter = 5;
  options.random_state = 0;
  options.alpha = 1e-3;
  options.batch_size = 50;
  options.learning_rate_init = 0.01;
  return options;
}

const MatrixXd x = uniform(100, 3, 1), y = uniform(100, 2, 2);

TEST(Layers, DenseLayersTrainAsTheMlpDoes) {
  Sequential<float> net(3);
  net.add(Dense(7, Activation::tanh)).add(Dense(5, Activation::gaussian)).add(Dense(2));
  MlpOptions options;
  static_cast<GradientOptions&>(options) = briefly(Solver::adam);
  options.hidden_layer_sizes = {7, 5};
  options.layer_activations = {Activation::tanh, Activation::gaussian};
  MlpRegressor<float> mlp(options);
  mlp.fit(x, y);
  fit(net, x, y, Loss::squared_error, options);
  EXPECT_LT((net.predict(x) - mlp.predict(x)).cwiseAbs().maxCoeff(), 1e-5);

  Workspace scratch;
  const Eigen::RowVector3d row = x.row(4);
  float out[2];
  const auto predict_row = [&] { net.evaluate(row, Range{0, 1}, {out, 1, 2, 2}, scratch); };
  predict_row();
  const long before = allocations();
  predict_row();
  EXPECT_EQ(allocations(), before);
  EXPECT_NEAR(out[1], net.predict(x)(4, 1), 1e-5);
}

TEST(Layers, EveryActivationHasItsSlopeUnderOwnLayersAndLosses) {
  for (std::size_t i = 0; i < std::size(activation_table); ++i) {
    const auto f = Activation(i);
    Sequential<double> net(3);
    net.add(Linear(4)).add(Dense(2, f));
    EXPECT_LT(check_gradient(net, x, y, Squares()), 1e-6) << activation_table[i].name;
    if (has_trait(f, ActivationInfo::hidden))
      EXPECT_LT(check_gradient(net.add(Linear(2)), x, y, Loss::huber), 1e-6);
    else
      EXPECT_THROW(net.add(Linear(2)), std::invalid_argument);
  }
  EXPECT_THROW(Sequential<double>(3).add(Dense(2, Activation(99))), std::invalid_argument);
}

TEST(Layers, TheGradientCheckFindsMistakes) {
  for (const Linear& wrong : {Linear(2, 1.1, 1), Linear(2, 1, 1.1)}) {
    Sequential<double> net(3);
    net.add(Dense(4, Activation::tanh)).add(wrong);
    EXPECT_NEAR(check_gradient(net, x, y, Loss::squared_error), 0.1, 1e-4);
  }
  const auto halved = [](const VectorXd& w, VectorXd& gradient) {
    gradient = w;
    return w.squaredNorm();
  };
  EXPECT_NEAR(check_gradient(halved, VectorXd::Ones(3)), 0.5, 1e-6);
}

TEST(Layers, AnOwnLossWeighsRowsAsTheBuiltInOne) {
  const VectorXd weights = uniform(100, 1, 3).cwiseAbs();
  for (const Solver solver : {Solver::adam, Solver::lbfgs}) {
    Sequential<double> own(3);
    own.add(Dense(4, Activation::tanh)).add(Dense(2, Activation::logistic));
    Sequential<double> built_in = own;
    fit(own, x, y, Squares(), briefly(solver), weights);
    fit(built_in, x, y, Loss::squared_error, briefly(solver), weights);
    EXPECT_LT((own.predict(x) - built_in.predict(x)).cwiseAbs().maxCoeff(), 1e-9);
  }
}

TEST(Layers, EverySolverTrainsAnOwnLayer) {
  const MatrixXd truth = uniform(3, 2, 4), targets = x * truth;
  for (const Solver solver : all_solvers) {
    Sequential<double> net(3);
    GradientOptions options = briefly(solver);
    options.max_iter = 400;
    options.standardize = false;
    fit(net.add(Linear(2)), x, targets, Loss::squared_error, options);
    EXPECT_LT((net.weights(0).eigen() - truth).cwiseAbs().maxCoeff(), 0.01) << int(solver);
  }
}

TEST(Layers, OwnLayersGiveTheSameBitsOnAnyThreads) {
  Sequential<double> net(3);
  net.add(Dense(300, Activation::relu)).add(Dense(300)).add(Linear(2));
  GradientOptions options = briefly(Solver::adam);
  options.n_threads = 1;
  fit(net, x, y, Loss::squared_error, options);
  const MatrixXd alone = net.predict(x);
  options.n_threads = 3;
  fit(net, x, y, Loss::squared_error, options);
  EXPECT_EQ(net.predict(x), alone);
}

TEST(Layers, ClassNumbersStandForOneHotRows) {
  const Eigen::VectorXi classes = (x.col(0).array() > 0).cast<int>();
  MatrixXd one_hot = MatrixXd::Zero(100, 2);
  for (Index i = 0; i < 100; ++i) one_hot(i, classes[i]) = 1;
  Sequential<double> net(3);
  net.add(Dense(2, Activation::softmax));
  Sequential<double> other = net;
  fit(net, x, classes, Loss::log_loss, briefly(Solver::lbfgs));
  fit(other, x, one_hot, Loss::log_loss, briefly(Solver::lbfgs));
  EXPECT_EQ(net.predict(x), other.predict(x));
  EXPECT_LT((net.predict(x) - one_hot).cwiseAbs().mean(), 0.15);
}

TEST(Layers, AFailedFitChangesNothingAndARecordRestores) {
  Sequential<double> net(3);
  EXPECT_THROW(fit(net, x, y, Squares()), std::invalid_argument);
  net.add(Linear(4)).add(Dense(2));
  Sequential<double> restored = net;
  EXPECT_THROW(net.predict(x), std::invalid_argument);
  GradientOptions options = briefly(Solver::lbfgs);
  fit(net, x, y, Loss::squared_error, options);
  restored.restore(net.record());

  MatrixXd damaged = x;
  damaged(7, 1) = std::nan("");
  EXPECT_THROW(fit(net, damaged, y, Squares()), std::invalid_argument);
  EXPECT_THROW(fit(net, y, y, Squares()), std::invalid_argument);
  EXPECT_THROW(fit(net, x, x, Loss::squared_error), std::invalid_argument);
  EXPECT_THROW(fit(net, x, y, Loss::log_loss), std::invalid_argument);
  EXPECT_THROW(fit(net, x, y, Squares(), briefly(Solver::lm)), std::invalid_argument);
  EXPECT_THROW(net.set_weights(1, Array<double>(4, 2)), std::invalid_argument);
  EXPECT_EQ(net.predict(x), restored.predict(x));

  options.warm_start = true;
  EXPECT_GT(fit(net, x, y, Loss::squared_error, options).n_iter, 5);
}

// The start lies where the function is concave.
TEST(Minimise, EverySolverFindsTheMinimum) {
  const auto wells = [](const VectorXd& w, VectorXd& gradient) {
    gradient = w.array().sin();
    return -w.array().cos().sum();
  };
  for (const Solver solver : all_solvers) {
    GradientOptions options;
    options.solver = solver;
    if (solver == Solver::sgd || solver == Solver::adam) options.learning_rate_init = 0.05;
    VectorXd weights = VectorXd::LinSpaced(3, 1.7, 2.2);
    const Report report = minimise(wells, weights, options);
    EXPECT_NEAR(weights.array().cos().sum(), 3, 1e-8) << int(solver);
    EXPECT_NEAR(report.loss, -3, 1e-8) << int(solver);
  }
}

TEST(Minimise, RefusesAStartWithNoValue) {
  const auto logarithm = [](const VectorXd& w, VectorXd& gradient) {
    gradient = w.cwiseInverse();
    return w.array().log().sum();
  };
  VectorXd weights = -VectorXd::Ones(2), none;
  EXPECT_THROW(minimise(logarithm, weights), std::invalid_argument);
  EXPECT_EQ(weights, -VectorXd::Ones(2));
  EXPECT_THROW(minimise(logarithm, none), std::invalid_argument);
}

TEST(Catalogue, AKindBelongsToOneClass) {
  using Maker = std::unique_ptr<Model> (*)();
  const Maker first = []() -> std::unique_ptr<Model> {
    return std::make_unique<MlpRegressor<float>>();
  };
  const Maker second = []() -> std::unique_ptr<Model> {
    return std::make_unique<MlpClassifier<float>>();
  };
  EXPECT_THROW(register_kind("KMeans", Dtype::float32, first), std::invalid_argument);
  EXPECT_THROW(make_model("Own", Dtype::float32), std::invalid_argument);
  register_kind("Own", Dtype::float32, first);
  register_kind("Own", Dtype::float32, first);
  EXPECT_THROW(register_kind("Own", Dtype::float32, second), std::invalid_argument);
  EXPECT_EQ(make_model("Own", Dtype::float32)->kind(), "MLPRegressor");
  EXPECT_THROW(make_model("Own", Dtype::float64), std::invalid_argument);
}

}  // namespace
}  // namespace ncfast
