#include <algorithm>
#include <cmath>
#include <ncfast/threshold_network.hpp>
#include <string_view>
#include <unordered_map>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"
#include "linalg/eigen.hpp"
#include "models/common/answers.hpp"
#include "models/linear/affine.hpp"
#include "models/linear/separability.hpp"

namespace ncfast {
namespace {

using Bits = Array<std::uint8_t>;
constexpr Index most_inputs = 1024;

Bits read_bits(const Table& table, Selection rows, const char* name) {
  Bits bits(rows.count, table.cols);
  const Scaling raw(table.cols);
  walk_blocks({0, rows.count}, 256, [&](Range block, Workspace& scratch) {
    const View<double> cells =
        gather<double>(table, rows.slice(block), raw, scratch, Missing::refuse, name);
    for (Index i = 0; i < cells.rows; ++i)
      for (Index j = 0; j < cells.cols; ++j)
        require(cells(i, j) == 0 || cells(i, j) == 1, name, " must hold zeros and ones; got ",
                cells(i, j), " at row ", rows[block.first + i], ", column ", j);
    copy(cells, bits.view().slice(block));
  });
  return bits;
}

// The first of each set of equal rows. Throws if their outputs differ.
std::vector<Index> distinct_rows(const Bits& inputs, const Bits& outputs, Selection names) {
  const auto text = [](const Bits& bits, Index row) {
    return std::string_view(reinterpret_cast<const char*>(&bits(row, 0)), bits.cols());
  };
  std::unordered_map<std::string_view, Index> first_with;
  std::vector<Index> rows;
  for (Index row = 0; row < inputs.rows(); ++row) {
    if (row % 4096 == 0) check_interrupt();
    const Index first = first_with.try_emplace(text(inputs, row), row).first->second;
    require(text(outputs, first) == text(outputs, row), "rows ", names[first], " and ", names[row],
            " have the same inputs but different outputs");
    if (first == row) rows.push_back(row);
  }
  return rows;
}

// Fires for this row alone.
ThresholdUnit detector(const Bits& inputs, Index row) {
  ThresholdUnit unit{{}, -0.5};
  for (Index j = 0; j < inputs.cols(); ++j) {
    unit.weights.push_back(inputs(row, j) ? 1 : -1);
    unit.threshold += inputs(row, j);
  }
  return unit;
}

ThresholdLayer layer_of(const std::vector<ThresholdUnit>& units, Index inputs) {
  ThresholdLayer layer{Array<double>(inputs, length(units)), Array<double>(length(units))};
  for (Index k = 0; k < length(units); ++k) {
    for (Index i = 0; i < length(units[k].weights); ++i) layer.weights(i, k) = units[k].weights[i];
    layer.thresholds[k] = units[k].threshold;
  }
  return layer;
}

// A separable output passes through a hidden unit of its own. Any other is the OR of detectors of
// its true rows or, if its false rows are fewer, the NOR of theirs. Outputs share detectors.
std::vector<ThresholdLayer> design(const Dataset& data) {
  require(data.x.cols <= most_inputs, "a truth table may have at most ", most_inputs,
          " inputs; got ", data.x.cols);
  const Selection rows = data.samples.rows();
  const Bits inputs = read_bits(data.x, rows, "inputs"),
             outputs = read_bits(data.y, rows, "outputs");
  const std::vector<Index> distinct = distinct_rows(inputs, outputs, rows);
  std::vector<ThresholdUnit> hidden, last(outputs.cols(), {{}, 0.5});
  std::unordered_map<Index, Index> detector_of;
  for (Index k = 0; k < outputs.cols(); ++k) {
    const auto connect = [&](Index unit, double weight) {
      last[k].weights.resize(hidden.size());
      last[k].weights[unit] = weight;
    };
    std::vector<bool> wanted(outputs.rows());
    for (Index row = 0; row < outputs.rows(); ++row) wanted[row] = outputs(row, k);
    if (const std::optional<ThresholdUnit> unit = separate(inputs, wanted)) {
      hidden.push_back(*unit);
      connect(length(hidden) - 1, 1);
      continue;
    }
    const auto is_true = [&](Index row) { return wanted[row]; };
    const bool rarer =
        2 * std::count_if(distinct.begin(), distinct.end(), is_true) <= length(distinct);
    require_memory(
        32.0 * double(hidden.size() + distinct.size() / 2) * double(inputs.cols() + outputs.cols()),
        "the network for this truth table", "train an MLPClassifier on it instead");
    last[k].threshold = rarer ? 0.5 : -0.5;
    for (const Index row : distinct) {
      if (wanted[row] != rarer) continue;
      const auto found = detector_of.try_emplace(row, length(hidden));
      if (found.second) hidden.push_back(detector(inputs, row));
      connect(found.first->second, rarer ? 1 : -1);
    }
  }
  if (detector_of.empty()) return {layer_of(hidden, inputs.cols())};
  return {layer_of(hidden, inputs.cols()), layer_of(last, length(hidden))};
}

// Thresholds become biases.
Affine<double> as_affine(const ThresholdLayer& layer, Index inputs, Index number) {
  const Index units = layer.weights.cols();
  require(
      !layer.weights.empty() && layer.weights.rows() == inputs && layer.thresholds.size() == units,
      "layer ", number, " has weights of shape (", layer.weights.rows(), ", ", units, ") and ",
      layer.thresholds.size(), " thresholds, but needs weights (", inputs,
      ", units) and a threshold for each unit");
  Array<double> by_unit(units, inputs + 1);
  for (Index k = 0; k < units; ++k) {
    for (Index i = 0; i < inputs; ++i) by_unit(k, i) = layer.weights(i, k);
    by_unit(k, inputs) = -layer.thresholds[k];
  }
  Affine<double> affine(by_unit.view(), inputs);
  require(affine.finite(), "layer ", number, " contains NaN or infinity");
  return affine;
}

void require_noise(double noise) {
  require(noise >= 0 && std::isfinite(noise), "noise must be a finite number >= 0; got ", noise);
}

}  // namespace

template <class T>
struct ThresholdNetwork<T>::State {
  std::vector<Affine<double>> layers;

  /// Replaces the excess over their thresholds, of one row's units, by their outputs.
  using Fire = FunctionRef<void(Index layer, Index row, double* units, Index count)>;

  void run(const Table& x, Selection rows, const Scaling& raw, Fire fire, View<T> out,
           Workspace& scratch) const {
    // A hidden layer may have a unit for every other row of a truth table.
    const Index together = work() < 1e5 ? rows.count : 4;
    for (Index first = 0; first < rows.count; first += together) {
      const Workspace::Frame frame(scratch);
      const Range part{first, std::min(together, rows.count - first)};
      View<double> level = gather<double>(x, rows.slice(part), raw, scratch);
      for (Index l = 0; l < length(layers); ++l) {
        level = layers[l].apply(level, scratch);
        for (Index i = 0; i < level.rows; ++i) fire(l, rows[first + i], level.row(i), level.cols);
      }
      copy(level, out.slice(part));
    }
  }

  Array<T> run_all(const ThresholdNetwork& network, const Table& x, Fire fire) const {
    network.require_features(x.cols);
    Array<T> out = make_result<T>(x.rows, network.n_outputs());
    answer_rows(network, x.rows, 10 * work(), [&](Range block, Workspace& scratch) {
      run(x, block, network.input_scaling(), fire, out.view().slice(block), scratch);
    });
    return out;
  }

  double work() const {
    double sum = 0;
    for (const Affine<double>& layer : layers) sum += layer.work_per_row();
    return sum;
  }
};

template <class T>
ThresholdNetwork<T> ThresholdNetwork<T>::from_truth_table(const Table& inputs,
                                                          const Table& outputs) {
  ThresholdNetwork network;
  network.fit(inputs, outputs);
  return network;
}

template <class T>
void ThresholdNetwork<T>::train(const Dataset& data, Start) {
  set_layers(design(data));
}

template <class T>
void ThresholdNetwork<T>::set_layers(const std::vector<ThresholdLayer>& layers) {
  require(!layers.empty(), "a threshold network needs at least one layer");
  State next;
  for (Index l = 0; l < length(layers); ++l)
    next.layers.push_back(
        as_affine(layers[l], l == 0 ? layers[0].weights.rows() : layers[l - 1].weights.cols(), l));
  this->set_plain_inputs(Scaling(next.layers.front().inputs()));
  this->n_outputs_ = next.layers.back().units();
  state_ = std::make_shared<const State>(std::move(next));
}

template <class T>
auto ThresholdNetwork<T>::state() const -> const State& {
  this->require_fitted();
  return *state_;
}

template <class T>
std::vector<ThresholdLayer> ThresholdNetwork<T>::layers() const {
  std::vector<ThresholdLayer> all;
  for (const Affine<double>& layer : state().layers) {
    const LinearMap map = layer.in_raw_units(Scaling(layer.inputs()));
    all.push_back({map.coef.eigen().transpose(), -map.intercept.eigen()});
  }
  return all;
}

template <class T>
Array<T> ThresholdNetwork<T>::sample(const Table& x, double noise,
                                     std::optional<std::int64_t> random_state) const {
  require_noise(noise);
  const std::uint64_t seed = Random::from_seed(random_state).state();
  return state().run_all(*this, x, [&](Index layer, Index row, double* units, Index count) {
    Random random = Random(Random(seed + row).bits() + layer).fork();
    for (Index k = 0; k < count; ++k) units[k] = units[k] >= noise * random.normal();
  });
}

template <class T>
Array<T> ThresholdNetwork<T>::firing_rate(const Table& x, double noise) const {
  require_noise(noise);
  if (noise == 0) return this->answer(Output::values, x);
  return state().run_all(*this, x, [&](Index, Index, double* units, Index count) {
    for (Index k = 0; k < count; ++k) units[k] = std::erfc(-units[k] / noise / std::sqrt(2.0)) / 2;
  });
}

template <class T>
double ThresholdNetwork<T>::work_per_row() const {
  return state().work();
}

template <class T>
void ThresholdNetwork<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                                   Workspace& scratch) const {
  const auto fire = [](Index, Index, double* units, Index count) {
    for (Index k = 0; k < count; ++k) units[k] = units[k] >= 0;
  };
  state().run(x, rows, this->input_, fire, out, scratch);
}

template <class T>
void ThresholdNetwork<T>::write_state(Record& record) const {
  Regressor<T>::write_state(record);
  record.set_integer("n_layers", length(state_->layers));
  for (Index l = 0; l < length(state_->layers); ++l)
    state_->layers[l].write(record, join("layer", l));
}

template <class T>
void ThresholdNetwork<T>::read_state(const Record& record) {
  Regressor<T>::read_state(record);
  State read;
  Index width = this->n_features();
  for (Index l = 0; l < record.integer("n_layers", 1, 1 << 24); ++l)
    width = read.layers.emplace_back(Affine<double>::read(record, join("layer", l), width)).units();
  require(width == this->n_outputs_, "'n_outputs' does not match the last layer");
  state_ = std::make_shared<const State>(std::move(read));
}

template class ThresholdNetwork<float>;
template class ThresholdNetwork<double>;

}  // namespace ncfast
