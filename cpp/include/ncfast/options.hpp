// The options that all models, and all iterative fits, share.
#pragma once

#include <cstdint>
#include <functional>
#include <ncfast/encoder.hpp>
#include <ncfast/view.hpp>
#include <optional>
#include <vector>

namespace ncfast {

/// An option that the data decides when it is left empty: Python's `"auto"`.
template <class T>
using Auto = std::optional<T>;

/// Reads, writes and checks options by name. Each options struct lists its fields in `describe`.
class Fields;

struct CommonOptions {
  /// The same seed gives the same bits at any thread count. Empty: a fresh seed for each fit.
  std::optional<std::int64_t> random_state;
  /// Empty: as many as OpenMP, the affinity mask and the CPU quota allow.
  std::optional<Index> n_threads;
  /// Centre and scale each input, and each regression target, inside the model.
  bool standardize = true;
  /// Let a `double` MLP or autoencoder take the steps of `sgd` and `adam` in `float`, on rows that
  /// were scaled in double. Python's `dtype="auto"` turns it on.
  bool mixed_precision = false;

  // For models of tables.
  Auto<Encoding> encoding;
  Auto<Index> n_bins;  ///< The most for a column, under `Encoding::binned`.
  /// The columns whose cells are level numbers.
  std::optional<std::vector<Index>> categorical_features;
  /// For each of those, a count n to declare that its levels are 0 to n - 1, or 0 to keep the
  /// levels that the rows show to be in common use.
  std::optional<std::vector<Index>> level_counts;

  void describe(Fields& fields);
};

/// What a callback is told after each pass.
struct Progress {
  Index restart = 0;    ///< Which of the `n_init` runs this is, from 0.
  Index iteration = 0;  ///< Passes done in this run, from 1.
  Index max_iter = 0;
  double loss = 0;
  std::optional<double> validation_loss;
};

struct IterativeOptions : CommonOptions {
  /// The most passes over the data in one call of `fit`.
  Auto<Index> max_iter;
  /// A pass makes progress when `loss < best - tol * |best|`. Zero turns the test off.
  Auto<double> tol;
  /// Stop after this many passes in a row without progress.
  Auto<Index> n_iter_no_change;
  /// Stop after the first pass that ends later than this many seconds into the fit.
  std::optional<double> max_time;
  /// Runs from different starts; the one with the lowest loss is kept.
  Auto<Index> n_init;
  /// Let `fit` go on from the fitted state, for up to `max_iter` more passes.
  bool warm_start = false;
  /// Called after each pass, on the thread that called `fit`. A true result stops the fit.
  std::function<bool(const Progress&)> callback;

  void describe(Fields& fields);
};

}  // namespace ncfast
