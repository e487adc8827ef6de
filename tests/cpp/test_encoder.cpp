#include <gtest/gtest.h>

#include <cmath>
#include <ncfast/committee.hpp>
#include <ncfast/mlp.hpp>

#include "allocations.hpp"
#include "base/random.hpp"
#include "data/distribution.hpp"
#include "data/running_moments.hpp"

namespace ncfast {
namespace {

const double missing = std::nan("");

Array<double> normal_table(Index rows, Index cols, std::uint64_t seed = 1) {
  Random random(seed);
  Array<double> table(rows, cols);
  for (double& cell : table) cell = random.normal();
  return table;
}

// A number with missing cells, the levels 10, 20 and 30, an identifier, and a constant.
struct Customers {
  Array<double> x = normal_table(300, 4), y{300, 1};

  Customers() {
    for (Index i = 0; i < x.rows(); ++i) {
      y[i] = std::tanh(x(i, 0)) + 2 * double(i % 3 == 1);
      if (i % 10 == 0) x(i, 0) = missing;
      x(i, 1) = double(10 + 10 * (i % 3));
      x(i, 2) = double(i);
      x(i, 3) = 7;
    }
  }
};

MlpOptions brief(std::optional<Encoding> encoding) {
  MlpOptions options;
  options.hidden_layer_sizes = {12};
  options.activation = Activation::tanh;
  options.solver = Solver::lbfgs;
  options.alpha = 0.01;
  options.max_iter = 60;
  options.random_state = 0;
  options.encoding = encoding;
  options.categorical_features = {1, 2};
  return options;
}

TEST(Encoder, GivesLevelsAndFlagsTheirOwnColumns) {
  const Customers data;
  MlpRegressor<double> net(brief(Encoding::robust));
  net.fit(data.x, data.y);
  const std::vector<std::string> names{"x0",    "x0 missing",  "x1=10", "x1=20",
                                       "x1=30", "x2 unused 1", "x3"};
  EXPECT_EQ(net.encoder().encoded_names({}), names);
  EXPECT_EQ(net.encoder().ignored(), (std::vector<Index>{2, 3}));

  const Array<double> encoded = net.encode(Eigen::RowVector4d(0.5, 20, 5, 1e6));
  EXPECT_EQ(std::vector<double>(encoded.begin(), encoded.end()),
            (std::vector<double>{0.5, 0, 0, 1, 0, 0, 7}));
  const Array<double> unknown = net.encode(Eigen::RowVector4d(missing, 25, 5, 7));
  EXPECT_EQ(unknown[1], 1);
  EXPECT_EQ(unknown[2] + unknown[3] + unknown[4], 0);
  EXPECT_GT(net.score(data.x, data.y), 0.9);
}

TEST(Encoder, JacobianIsInTheUsersColumns) {
  const Customers data;
  MlpRegressor<double> net(brief(Encoding::binned));
  net.fit(data.x, data.y);
  for (const double at : {-0.3, 0.9, 6.0}) {
    const Eigen::RowVector4d row(at, 20, 0, 7), step(1e-6, 0, 0, 0);
    const double difference = (net.predict(row + step)(0) - net.predict(row - step)(0)) / 2e-6;
    const Array<double> slopes = net.jacobian(row);
    ASSERT_EQ(slopes.size(), 4);
    EXPECT_NEAR(slopes[0], difference, 1e-7);
    EXPECT_EQ(slopes[1], 0);
    EXPECT_EQ(slopes[3], 0);
  }
}

TEST(Encoder, OneRowAllocatesNothing) {
  const Customers data;
  MlpRegressor<double> net(brief(Encoding::binned));
  net.fit(data.x, data.y);
  Workspace scratch = net.make_workspace();
  const Eigen::Vector4d row(missing, 30, 2, 7);
  Eigen::Matrix<double, 1, 1> out;
  const auto before = allocations();
  net.predict(row, out, scratch);
  EXPECT_EQ(allocations(), before);
  EXPECT_NEAR(out(0), net.predict(Eigen::MatrixXd(row.transpose().replicate(2, 1)))(0), 1e-12);
}

TEST(Encoder, ACommitteeSavesItOnceAndItsMembersReadRawRows) {
  const Customers data;
  CommitteeRegressor<double> committee;
  committee.options.estimator = {std::make_shared<MlpRegressor<double>>(brief(Encoding::binned))};
  committee.options.n_estimators = 2;
  committee.fit(data.x, data.y);
  EXPECT_EQ(committee.encoder().encoding(), Encoding::binned);
  const Record record = committee.record();
  for (const Record& member : record.children("members")) EXPECT_FALSE(member.has("encoder"));

  const std::unique_ptr<Model> copy = from_bytes(committee.to_bytes());
  const auto& loaded = dynamic_cast<const CommitteeRegressor<double>&>(*copy);
  const Eigen::MatrixXd mean =
      (loaded.member(0).predict(data.x) + loaded.member(1).predict(data.x)) / 2;
  EXPECT_LT((mean - committee.predict(data.x)).cwiseAbs().maxCoeff(), 1e-12);
}

TEST(Encoder, ARegressorExtrapolatesOnlyTheTrendsThatItsDataShows) {
  const Array<double> x = normal_table(400, 2), noise = normal_table(400, 1, 2);
  const Eigen::VectorXd y = 3 * x.eigen().col(0) + noise.eigen().col(0);
  MlpOptions options = brief(Encoding::robust);
  options.categorical_features.reset();
  MlpRegressor<double> net(options);
  net.fit(x, y);
  const Array<double> encoded = net.encode(Eigen::RowVector2d(-500, 500));
  EXPECT_EQ(encoded[0], -500);
  EXPECT_LT(encoded[1], 7);
}

TEST(Distribution, WeightsEqualRepeats) {
  const std::vector<double> values{5, 1, 4, 2, 3}, weights{1, 3, 1, 2, 3};
  const std::vector<double> repeated{5, 1, 1, 1, 4, 2, 2, 3, 3, 3};
  const Distribution weighted(values, Samples(5, weights), 0), plain(repeated, Samples(10), 0);
  for (const double share : {0.1, 0.3, 0.31, 0.5, 0.8, 0.95})
    EXPECT_EQ(weighted.quantile(share), plain.quantile(share));
  EXPECT_EQ(plain.quantile(0.5), 2);
}

TEST(Distribution, ASentinelIsWildHoweverCommon) {
  for (const Index every : {500, 20, 2}) {
    Array<double> x = normal_table(1000, 1);
    for (Index i = 0; i < x.size(); i += every) x[i] = -9999;
    const Moments moments = measure(x, Samples(1000));
    ASSERT_TRUE(looks_irregular(moments, 0));
    const Clip clip = Distribution(x, Samples(1000), 0).bulk(-9999, moments.high[0], true);
    EXPECT_GT(clip(-9999), -8);
    EXPECT_EQ(clip(-2.5), -2.5);
  }
}

double streamed_deviation(const Array<double>& x, Index rows_a_call) {
  RunningMoments seen;
  for (Index first = 0; first < x.rows(); first += rows_a_call)
    seen.add(measure(x.view().slice({first, rows_a_call}), Samples(rows_a_call)), Start::partial);
  return std::sqrt(seen.adopted().variance[0]);
}

TEST(RunningMoments, FollowAScaleThatRisesOrFallsLate) {
  for (const Index rows_a_call : {1, 100})
    for (const double early : {1e-3, 1e3}) {
      Array<double> x = normal_table(9000, 1);
      for (Index i = 0; i < 3000; ++i) x[i] *= early;
      EXPECT_NEAR(streamed_deviation(x, rows_a_call), 1, 0.2) << rows_a_call << " " << early;
    }
}

TEST(RunningMoments, LeaveOutASentinel) {
  Array<double> x = normal_table(3000, 1);
  for (Index i = 100; i < x.size(); i += 25) x[i] = -9999;
  EXPECT_NEAR(streamed_deviation(x, 1), 1, 0.15);
}

}  // namespace
}  // namespace ncfast
