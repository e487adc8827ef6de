// Trains a layer, a loss, an objective and a model of its own, from the installed headers alone.
#include <Eigen/Cholesky>
#include <cmath>
#include <cstdio>
#include <ncfast/ncfast.hpp>

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ncfast::Index;

int failures = 0;

void expect_below(const char* what, double value, double bound) {
  std::printf("%-44s %.3g (bound %.3g)\n", what, value, bound);
  failures += !(value < bound);
}

// y = sin(frequency * x), with a learnt frequency for each input.
struct Sine : ncfast::CustomLayer<double> {
  ncfast::LayerShape shape(Index inputs) const override { return {inputs, 1, inputs, false}; }
  void initialise(Out frequency) const override { frequency.setOnes(); }

  static MatrixXd phase(In frequency, In x) { return x * frequency.row(0).asDiagonal(); }
  static MatrixXd by_phase(In frequency, In x, In dy) {
    return dy.array() * phase(frequency, x).array().cos();
  }

  void forward(In frequency, In x, Out y) const override { y = phase(frequency, x).array().sin(); }
  void backward(In frequency, In x, In dy, Out dx) const override {
    dx = by_phase(frequency, x, dy) * frequency.row(0).asDiagonal();
  }
  void add_gradient(In frequency, In x, In dy, Out gradient) const override {
    gradient += by_phase(frequency, x, dy).cwiseProduct(x).colwise().sum();
  }
};

// Minus the log-likelihood of one target, under two outputs: a mean and a log deviation.
struct NormalLoss : ncfast::CustomLoss<double> {
  void evaluate(In y, In targets, Losses losses, Out dy) const override {
    const Eigen::ArrayXd precision = (-y.col(1)).array().exp();
    const Eigen::ArrayXd z = (y.col(0) - targets.col(0)).array() * precision;
    losses = z.square() / 2 + y.col(1).array();
    dy.col(0) = z * precision;
    dy.col(1) = 1 - z.square();
  }
};

struct RidgeOptions : ncfast::CommonOptions {
  double alpha = 1;

  void describe(ncfast::Fields& fields) {
    CommonOptions::describe(fields);
    fields.plain("alpha", alpha, ncfast::above(0));
  }
};

class Ridge : public ncfast::WithOptions<Ridge, ncfast::Regressor<double>, RidgeOptions> {
 public:
  static constexpr std::string_view kind_name = "Ridge";
  using WithOptions::WithOptions;

  ncfast::InputPolicy input_policy() const override { return ncfast::supervised_inputs(options); }
  double work_per_row() const override { return 2.0 * double(weights_.size()); }

  void evaluate(ncfast::Output, const ncfast::Table& x, ncfast::Selection rows,
                ncfast::View<double> out, ncfast::Workspace& scratch) const override {
    ncfast::as_eigen(out) = design(x, rows, input_scaling(), scratch) * weights_.eigen();
  }

 protected:
  void train(const ncfast::Dataset& data, ncfast::Start) override {
    ncfast::Workspace scratch;
    const ncfast::Selection rows = data.samples.rows();
    const MatrixXd z = design(data.x, rows, data.scaling(), scratch);
    const auto y = ncfast::read_rows<double>(data.y, rows, ncfast::Scaling(data.y.cols), scratch);
    MatrixXd weighted = z.transpose();
    for (Index i = 0; i < rows.count; ++i) weighted.col(i) *= data.samples.weight(rows[i]);
    MatrixXd gram = weighted * z;
    gram.diagonal().array() += options.alpha;
    weights_ = MatrixXd(gram.llt().solve(weighted * ncfast::as_eigen(y)));
  }

  void write_state(ncfast::Record& record) const override {
    Regressor::write_state(record);
    record.set_array("weights", weights_.view());
  }

  void read_state(const ncfast::Record& record) override {
    Regressor::read_state(record);
    weights_ = record.array<double>("weights", {n_inputs() + 1, n_outputs()});
  }

 private:
  static MatrixXd design(const ncfast::Table& x, ncfast::Selection rows,
                         const ncfast::Scaling& scaling, ncfast::Workspace& scratch) {
    MatrixXd z = MatrixXd::Ones(rows.count, x.cols + 1);
    z.leftCols(x.cols) = ncfast::as_eigen(ncfast::read_rows<double>(x, rows, scaling, scratch));
    return z;
  }

  ncfast::Array<double> weights_;
};

void train_a_layer() {
  const MatrixXd x = MatrixXd::Random(400, 1);
  const VectorXd y = (4 * x).array().sin();
  ncfast::Sequential<double> net(1);
  net.add(ncfast::Dense(6)).add(Sine()).add(ncfast::Dense(1));
  expect_below("layer: gradient", check_gradient(net, x, y, ncfast::Loss::squared_error), 1e-6);

  ncfast::GradientOptions options;
  options.random_state = 0;
  options.solver = ncfast::Solver::lm;
  fit(net, x, y, ncfast::Loss::squared_error, options);
  expect_below("layer: error", (net.predict(x) - y).cwiseAbs().maxCoeff(), 0.01);
}

void train_a_loss() {
  const VectorXd x = VectorXd::Random(4000);
  const VectorXd deviation = 0.3 * x.array().exp();
  const VectorXd y = 2 * x + std::sqrt(3.0) * deviation.cwiseProduct(VectorXd::Random(4000));
  ncfast::Sequential<double> net(1);
  net.add(ncfast::Dense(2));
  expect_below("loss: gradient", check_gradient(net, x, y, NormalLoss()), 1e-6);

  ncfast::GradientOptions options;
  options.random_state = 0;
  fit(net, x, y, NormalLoss(), options);
  const VectorXd found = net.predict(x).col(1).array().exp();
  expect_below("loss: relative error of the deviation",
               (found.array() / deviation.array() - 1).abs().maxCoeff(), 0.1);
}

void minimise_an_objective() {
  const auto rosenbrock = [](const Eigen::Vector2d& w, Eigen::Vector2d& gradient) {
    const double valley = w[1] - w[0] * w[0];
    gradient << -400 * valley * w[0] - 2 * (1 - w[0]), 200 * valley;
    return 100 * valley * valley + (1 - w[0]) * (1 - w[0]);
  };
  Eigen::Vector2d weights(-1.2, 1);
  expect_below("objective: gradient", ncfast::check_gradient(rosenbrock, weights), 1e-6);
  ncfast::minimise(rosenbrock, weights);
  expect_below("objective: distance from the minimum", (weights.array() - 1).abs().maxCoeff(),
               1e-5);
}

void train_a_model() {
  ncfast::register_model<Ridge>();
  const MatrixXd x = MatrixXd::Random(200, 3);
  const VectorXd y = (x * Eigen::Vector3d(1, -2, 3)).array() + 4;
  Ridge ridge;
  ridge.options.alpha = 1e-6;
  ridge.fit(x, y);
  ridge.save("ridge.safetensors");
  const Ridge loaded = ncfast::load<Ridge>("ridge.safetensors");
  expect_below("model: error after a file", (loaded.predict(x) - y).cwiseAbs().maxCoeff(), 1e-5);
  expect_below("model: option after a file", loaded.options.alpha, 2e-6);

  const Eigen::RowVector3d incomplete(std::nan(""), 0, 0);
  expect_below("model: error with a missing cell", std::abs(loaded.predict(incomplete)(0) - 4),
               0.3);

  ncfast::CommitteeRegressor<double> committee;
  committee.options.estimator = {std::make_shared<Ridge>(ridge.options)};
  committee.options.bootstrap = true;
  committee.fit(x, y);
  committee.save("ridges.safetensors");
  const auto again = ncfast::load<ncfast::CommitteeRegressor<double>>("ridges.safetensors");
  expect_below("model: error of a committee", (again.predict(x) - y).cwiseAbs().maxCoeff(), 1e-5);
}

}  // namespace

int main() {
  train_a_layer();
  train_a_loss();
  minimise_an_objective();
  train_a_model();
  return failures;
}
