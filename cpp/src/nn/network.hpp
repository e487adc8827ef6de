// A chain of row layers inside a parameter vector. It holds no values itself, so any model can use
// one: the MLP, the autoencoder, NARX, the experts and their gate, and a user's `Sequential`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "data/nonzeros.hpp"
#include "kernels/one_row.hpp"
#include "nn/layer.hpp"
#include "nn/sparse_input.hpp"

namespace ncfast {

/// What a pass leaves behind for a block of rows, in scratch memory. Level 0 is the input, and
/// level l the output of layer l - 1.
template <class T>
class Trace {
 public:
  struct Level {
    View<T> values, deltas, slopes;
  };

  Trace(Level* levels, Index top, Range rows, const SparseInput<T>* sparse = nullptr)
      : levels_(levels), top_(top), rows_(rows), sparse_(sparse) {}

  /// The same memory, for some of the rows.
  Trace slice(Range part) const {
    return {levels_, top_, {rows_.first + part.first, part.count}, sparse_};
  }

  View<T> values(Index level) const { return levels_[level].values.slice(rows_); }
  View<T> deltas(Index level) const { return levels_[level].deltas.slice(rows_); }
  /// Empty where they follow from the values.
  View<T> slopes(Index level) const {
    return levels_[level].slopes.data ? levels_[level].slopes.slice(rows_) : View<T>{};
  }

  View<T> input() const { return values(0); }
  /// If so, `input()` has no cells, and `sparse_input()` takes its place.
  bool sparse() const { return sparse_; }
  SparseInput<T> sparse_input() const { return {sparse_->x.slice(rows_), sparse_->filled_shares}; }
  /// The last layer's net inputs, which the caller replaces by deltas before going backward.
  View<T> output() const { return values(top_); }

 private:
  Level* levels_;
  Index top_;
  Range rows_;
  const SparseInput<T>* sparse_;
};

struct Dropout {
  double share = 0;
  std::uint64_t seed = 0;
  Selection rows;  ///< The ids of the trace's rows.
};

enum class Purpose { prediction, training, training_with_dropout };

/// The last layer is linear: its activation belongs with the loss, in an `OutputLoss`.
template <class T>
class Network {
 public:
  Network() = default;
  /// Adds the matrices `<prefix>weights_<l>` and `<prefix>biases_<l>` to `layout`. `sizes` runs
  /// from the inputs to the outputs; `activations` has one for each hidden layer, and `rates`,
  /// unless empty, one for each layer.
  Network(Layout<T>& layout, const std::string& prefix, const std::vector<Index>& sizes,
          const std::vector<Activation>& activations, const std::vector<double>& rates = {});

  /// Adds a layer that takes the outputs of the last one.
  void add(std::shared_ptr<const RowLayer<T>> layer);
  void add_dense(Layout<T>& layout, const std::string& prefix, Index inputs, Index units,
                 Activation f, double rate = 1);

  const RowLayer<T>& layer(Index l) const { return *layers_[l]; }
  const RowLayer<T>& last() const { return *layers_.back(); }
  Index depth() const { return length(layers_); }
  Index size(Index level) const { return level == 0 ? layer(0).inputs : layer(level - 1).units; }
  /// For one row, forward only. Training costs three times as much.
  double work_per_row() const { return work_per_row_; }
  /// The same if the first layer's product costs only this share.
  double work_per_row(double first_share) const;
  /// Whether the first layer is a dense one.
  bool takes_sparse_rows() const { return takes_sparse_rows_; }

  /// Uniform in [-range, range]; by default each layer has its own rule.
  void initialise(T* parameters, Random& random, std::optional<double> range = {}) const;

  Trace<T> trace(Index rows, Purpose purpose, Workspace& scratch) const {
    return trace(scratch.matrix<T>(rows, size(0)), purpose, scratch);
  }
  /// The same on a padded `input` that exists already, and that other networks may share.
  Trace<T> trace(View<T> input, Purpose purpose, Workspace& scratch,
                 const SparseInput<T>* sparse = nullptr) const;
  /// The same on sparse rows, for a network that `takes_sparse_rows`.
  Trace<T> trace(const SparseInput<T>& input, Purpose purpose, Workspace& scratch) const;
  /// A trace whose input is some rows of `x`, which stay sparse if they are stored so.
  Trace<T> read(const Table& x, Selection rows, const Scaling& input, Purpose purpose,
                Workspace& scratch, const char* name = "X") const;

  /// From the values of level `levels.first` up to those of level `levels.end()`.
  void forward(const T* parameters, const Trace<T>& trace, Range levels,
               const Dropout& dropout = {}) const;
  void forward(const T* parameters, const Trace<T>& trace, const Dropout& dropout = {}) const {
    forward(parameters, trace, {0, depth()}, dropout);
  }
  /// The last layer's net inputs for some rows of `x`. A table of one row takes a faster path,
  /// which rounds differently.
  View<T> net_inputs(const T* parameters, const Table& x, Selection rows, const Scaling& input,
                     Workspace& scratch) const {
    if (x.rows > 1 || one_row_layers_.size() != layers_.size()) {
      const Trace<T> block = read(x, rows, input, Purpose::prediction, scratch);
      forward(parameters, block);
      return block.output();
    }
    const Index room = padded<T>(widest_);
    T* values = scratch.take<T>(2 * room);
    gather(x, rows, input, View<T>{values, 1, one_row_layers_.front().inputs, room});
    return {kernels<OneRowKernels<T>>().forward(one_row_layers_.data(), depth(), parameters, values,
                                                values + room),
            1, one_row_layers_.back().units, room};
  }
  /// From deltas in `trace.output()` down to those of the first hidden level.
  void backward(const T* parameters, const Trace<T>& trace) const;
  /// One level further: the derivative by the inputs, into the padded `out`.
  void input_deltas(const T* parameters, const Trace<T>& trace, View<T> out) const;

  // After `backward`:

  void add_gradient(const T* parameters, const Trace<T>& trace, T* gradient) const;
  /// Applies a step to share `part` of `parts` of each layer's weights, with no gradient stored.
  void descend(const Trace<T>& trace, const Step<T>& step, T* parameters, Index part = 0,
               Index parts = 1) const;
  /// Writes each row's own gradient to its row of `rows`, in this network's packed columns.
  void row_gradients(const T* parameters, const Trace<T>& trace, View<double> rows) const;

 private:
  std::vector<std::shared_ptr<const RowLayer<T>>> layers_;
  std::vector<OneRowLayer> one_row_layers_;  ///< The dense ones, as the one-row kernel takes them.
  Index widest_ = 0;
  double work_per_row_ = 0;
  bool takes_sparse_rows_ = false;
};

extern template class Network<float>;
extern template class Network<double>;

}  // namespace ncfast
