#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/narx.hpp>

#include "allocations.hpp"

namespace ncfast {
namespace {

template <class T>
class NarxTest : public testing::Test {};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(NarxTest, Scalars);

TYPED_TEST(NarxTest, ForecastsADrivenSystemAndSurvivesAFile) {
  Eigen::VectorXd y = Eigen::VectorXd::Zero(320), u(320);
  for (Index t = 0; t < 320; ++t) {
    u[t] = 2 * std::sin(double(t * t));
    if (t > 0) y[t] = 0.7 * y[t - 1] + std::cos(u[t]);
  }
  NarxOptions options;
  options.lags = 1;
  options.exog_lags = std::vector<Index>{0};
  options.horizon = 3;
  options.random_state = 0;
  Narx<TypeParam> model(options);
  EXPECT_THROW(model.forecast(1), std::invalid_argument);
  model.fit(y.head(300), u.head(300));

  const auto future = model.template forecast<Eigen::VectorXd>(20, u.tail(20));
  EXPECT_LT((future - y.tail(20)).cwiseAbs().maxCoeff(), 0.02);
  EXPECT_GT(model.score(y, u), 0.999);
  const Matrix<TypeParam> predicted = model.predict(y, u);
  EXPECT_TRUE(std::isnan(predicted(0, 0)));
  EXPECT_NEAR(predicted(300, 0), future[0], 1e-5);

  const std::string path = testing::TempDir() + "narx.ncfast";
  model.save(path);
  EXPECT_EQ(load<Narx<TypeParam>>(path).forecast(20, u.tail(20)), model.forecast(20, u.tail(20)));
  EXPECT_THROW(model.forecast(20, u), std::invalid_argument);

  const Array<TypeParam> ends = model.forecast_interval(20, u.tail(20));
  EXPECT_LT(ends(19, 0), future[19]);
  EXPECT_GT(ends(19, 1), future[19]);

  const NarxStream<TypeParam> original = model.stream();
  NarxStream<TypeParam> stream = original;
  const long when_made = allocations();
  double farthest = 0;
  for (Index t = 0; t < 20; ++t)
    farthest = std::max(farthest, std::abs(stream.step(u.segment(300 + t, 1))[0] - future[t]));
  stream.step(u.head(1), y.head(1));
  EXPECT_EQ(allocations(), when_made);
  EXPECT_LT(farthest, 1e-5);
}

}  // namespace
}  // namespace ncfast
