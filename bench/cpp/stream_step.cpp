// Nanoseconds for a streamed step of a float32 GRU or LSTM with four inputs and one output: ncfast,
// and the same network written with fixed-size Eigen types. Eigen's weights take raw units.
#include <cstdio>
#include <ncfast/rnn.hpp>

#include "timing.hpp"

namespace {

using ncfast::Cell;
constexpr int n_inputs = 4;

template <Cell Kind, int Units>
struct FixedNetwork {
  static constexpr int gates = (Kind == Cell::lstm ? 4 : 3) * Units;
  template <int Rows, int Cols = 1>
  using Fixed = Eigen::Matrix<float, Rows, Cols>;

  explicit FixedNetwork(const ncfast::RnnRegressor<float>& model) {
    const auto weights = model.weights();
    const auto read = [&](const char* name) -> Eigen::MatrixXf {
      return weights.at(name).eigen().transpose().template cast<float>();
    };
    w = read("weight_ih_l0");
    b = read("bias_ih_l0");
    u = read("weight_hh_l0");
    c = read("bias_hh_l0");
    v = read("weight_out");
    offset = read("bias_out")(0, 0);
  }

  [[gnu::noinline]] float step(const Fixed<n_inputs>& x) {
    const Fixed<gates> a = w.lazyProduct(x) + b;
    Fixed<gates> e = c;
    e.noalias() += u * h;
    const auto gate = [](const Fixed<gates>& net, int k) {
      return net.template segment<Units>(k * Units).array();
    };
    if constexpr (Kind == Cell::lstm) {
      e += a;
      m = gate(e, 1).logistic() * m.array() + gate(e, 0).logistic() * gate(e, 2).tanh();
      h = gate(e, 3).logistic() * m.array().tanh();
    } else {
      const Fixed<Units> n =
          (gate(a, 2) + (gate(a, 0) + gate(e, 0)).logistic() * gate(e, 2)).tanh();
      h = n.array() + (gate(a, 1) + gate(e, 1)).logistic() * (h - n).array();
    }
    return v.dot(h) + offset;
  }

  Fixed<gates, n_inputs> w;
  Fixed<gates, Units> u;
  Fixed<gates> b, c;
  Fixed<1, Units> v;
  float offset;
  Fixed<Units> h = Fixed<Units>::Zero(), m = h;
};

template <Cell Kind, int Units>
void compare() {
  const ncfast::RowMajorMatrix<float> x = Eigen::MatrixXf::Random(n_rows, n_inputs);
  ncfast::RnnRegressor<float> model;
  model.options.cell = Kind;
  model.options.hidden_size = Units;
  model.options.max_iter = 2;
  model.fit(ncfast::Sequences(x, 16), x.rowwise().sum());
  auto stream = model.stream();
  FixedNetwork<Kind, Units> fixed(model);
  const auto ours = [&](Eigen::Index row) { return stream.step(x.row(row))[0]; };
  const auto theirs = [&](Eigen::Index row) { return fixed.step(x.row(row)); };
  float difference = 0;
  for (Eigen::Index row = 0; row < n_rows; ++row)
    difference = std::max(difference, std::abs(ours(row) - theirs(row)));
  const double our_time = nanoseconds(ours), their_time = nanoseconds(theirs);
  std::printf("%-4s %2d units: ncfast %4.0f ns, Eigen %4.0f ns, ratio %.2f, difference %.0e\n",
              Kind == Cell::lstm ? "LSTM" : "GRU", Units, our_time, their_time,
              our_time / their_time, difference);
}

template <int... Units>
void compare_sizes() {
  (compare<Cell::gru, Units>(), ...);
  (compare<Cell::lstm, Units>(), ...);
}

}  // namespace

int main() { compare_sizes<8, 16, 32>(); }
