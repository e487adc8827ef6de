// The headers of `to_c` beside the same networks in fixed-size Eigen. bench/generated_c.py runs it.
#include <Eigen/Core>
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "lstm.h"
#include "mlp.h"

template <int Rows, int Cols = 1>
using Fixed = Eigen::Matrix<float, Rows, Cols>;

// These have no encoder and check nothing; their weights are random, which costs the same.
struct EigenMlp {
  Fixed<8> mean = Fixed<8>::Random(), inverse_scale = Fixed<8>::Random();
  Fixed<10, 8> hidden = Fixed<10, 8>::Random();
  Fixed<10> bias = Fixed<10>::Random(), output = Fixed<10>::Random();

  float operator()(const float* x) const {
    const Fixed<8> scaled = (Fixed<8>::Map(x) - mean).cwiseProduct(inverse_scale);
    const Fixed<10> net = hidden.lazyProduct(scaled) + bias;
    return output.dot(net.array().tanh().matrix());
  }
};

struct EigenLstm {
  Fixed<64, 16> recurrent = Fixed<64, 16>::Random() / 4;
  Fixed<64> input = Fixed<64>::Random(), bias = Fixed<64>::Random();
  Fixed<16> output = Fixed<16>::Random(), hidden = Fixed<16>::Zero(), cell = Fixed<16>::Zero();

  float operator()(const float* x) {
    const Fixed<64> net = recurrent * hidden + input * x[0] + bias;
    const Eigen::Array<float, 48, 1> gates = net.head<48>().array().logistic();
    cell = gates.head<16>() * cell.array() + gates.segment<16>(16) * net.tail<16>().array().tanh();
    hidden = gates.tail<16>() * cell.array().tanh();
    return output.dot(hidden);
  }
};

// Not inlined, so that no work is shared between calls.
template <class Network>
[[gnu::noinline]] float call(Network& network, const float* x) {
  return network(x);
}

template <class Network>
double nanoseconds(Network& network) {
  constexpr int calls = 100'000;
  static const Fixed<8, 256> rows = Fixed<8, 256>::Random();
  [[maybe_unused]] volatile float answer;
  const std::clock_t start = std::clock();
  for (int i = 0; i < calls; ++i) answer = call(network, &rows(0, i % rows.cols()));
  return 1e9 * double(std::clock() - start) / CLOCKS_PER_SEC / calls;
}

template <class Generated, class Peer>
void compare(const char* name, Generated generated, Peer peer) {
  double ours = 1e9, theirs = 1e9;
  for (int round = 0; round < 15; ++round) {
    ours = std::min(ours, nanoseconds(generated));
    theirs = std::min(theirs, nanoseconds(peer));
  }
  std::printf("  %-8s to_c %6.1f ns, Eigen %6.1f ns\n", name, ours, theirs);
}

int main() {
  float out;
  lstm_state state;
  lstm_reset(&state);
  compare("8-10-1", [&](const float* x) { return mlp_predict(x, &out) < 0 ? 0 : out; }, EigenMlp{});
  compare(
      "LSTM 16", [&](const float* x) { return lstm_step(&state, x, &out) < 0 ? 0 : out; },
      EigenLstm{});
}
