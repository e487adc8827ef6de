#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/rbf.hpp>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "kernels/radial.hpp"

namespace ncfast {
namespace {

Array<double> uniform_rows(Index rows, Index cols) {
  Random random(rows);
  Array<double> x(rows, cols);
  for (double& value : x) value = random.uniform(-1, 1);
  return x;
}

double phi(RbfKernel kernel, double q) {
  switch (kernel) {
    case RbfKernel::gaussian: return std::exp(-q / 2);
    case RbfKernel::multiquadric: return std::sqrt(1 + q);
    case RbfKernel::inverse_multiquadric: return 1 / std::sqrt(1 + q);
    default: return q * std::log(q) / 2;
  }
}

TEST(Rbf, UnitsMatchPlainLoopsAtEveryInstructionSet) {
  const Index rows = 7, features = 5, units = 43;
  const PaddedMatrix<double> x(uniform_rows(rows, features).view());
  const PaddedMatrix<double> centers(uniform_rows(features, units).view());
  Buffer<double> sharpness(padded<double>(units));
  for (Index j = 0; j < units; ++j) sharpness[j] = 0.1 * double(j + 1);
  for (int isa = 0; isa <= int(active_isa()); ++isa)
    for (int shape = 0; shape < 4; ++shape) {
      const auto kernel = RbfKernel(shape);
      PaddedMatrix<double> out(rows, units), slopes(rows, units);
      kernels_for<RadialKernels>(Isa(isa)).activations({kernel, centers.view(), sharpness.data()},
                                                       x.view(), out.view(), slopes.view());
      for (Index i = 0; i < rows; ++i)
        for (Index j = 0; j < units; ++j) {
          double square = 0;
          for (Index k = 0; k < features; ++k) square += std::pow(x(i, k) - centers(k, j), 2);
          const auto at = [&](double step) { return phi(kernel, sharpness[j] * (square + step)); };
          ASSERT_NEAR(out(i, j), at(0), 1e-12);
          ASSERT_NEAR(slopes(i, j), (at(1e-6) - at(-1e-6)) / 2e-6, 1e-6);
        }
    }
}

TEST(Rbf, RegressorTrainsSavesAndAnswersForOneRow) {
  const Array<double> x = uniform_rows(150, 2);
  std::vector<double> y;
  for (Index i = 0; i < x.rows(); ++i) y.push_back(std::sin(3 * x(i, 0)) * x(i, 1));
  RbfRegressor<float> net;
  net.options.centers = RbfCenters::all;
  net.fit(x, y);
  const std::string path = testing::TempDir() + "rbf.safetensors";
  net.save(path);

  const auto loaded = load<RbfRegressor<float>>(path);
  Workspace scratch = loaded.make_workspace();
  Eigen::VectorXf out(1);
  loaded.predict(Eigen::Vector2f(0.2f, -0.5f), out, scratch);
  EXPECT_NEAR(out[0], -0.5 * std::sin(0.6), 1e-4);
}

TEST(Rbf, ClassifierFindsADisc) {
  const Array<double> x = uniform_rows(400, 2);
  std::vector<int> y;
  for (Index i = 0; i < x.rows(); ++i) y.push_back(std::hypot(x(i, 0), x(i, 1)) < 0.7 ? 5 : -2);
  RbfOptions options;
  options.n_centers = 25;
  options.random_state = 0;
  RbfClassifier<double> net(options);
  net.fit(x, y);
  EXPECT_GT(net.score(x, y), 0.96);
  EXPECT_GT(net.predict_proba<Array<double>>(Array<double>(1, 2))(0, 1), 0.95);
}

}  // namespace
}  // namespace ncfast
