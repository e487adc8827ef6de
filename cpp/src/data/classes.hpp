// From the user's labels to class codes, and from codes to targets.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/workspace.hpp>
#include <vector>

#include "base/buffer.hpp"

namespace ncfast {

/// The labels that the samples have in the column `y`. Throws unless they are 32-bit integers.
Labels find_classes(const Table& y, const Samples& samples);

/// The classes for a call of `partial_fit`: those `known` from earlier calls, or else those
/// `listed`. Throws if there are neither, or they differ.
Labels stream_classes(const Labels& known, const std::vector<int>& listed);

void require_two_classes(const Labels& classes);

/// Throws unless there is one name for each class, or none.
void set_names(Labels& classes, std::vector<std::string> names, std::string dtype);

/// The weighted share of the rows of `y` in which every label is `predicted` rightly.
double accuracy(const Table& y, const Array<int>& predicted, const Samples& samples);

/// The samples' codes, in bytes if they fit. Throws on a label that is not one of the `classes`.
Table encode_labels(const Table& y, const Samples& samples, const Labels& classes,
                    const char* name = "y");

/// The summed weight of each class.
std::vector<double> class_weights(const Dataset& data);

/// The codes of a block of rows, as the kernels read them.
inline const int* gather_codes(const Dataset& data, Selection rows, Workspace& scratch) {
  int* codes = scratch.take<int>(rows.count);
  for (Index i = 0; i < rows.count; ++i) codes[i] = data.code(rows[i]);
  return codes;
}

/// Fills padded `targets` with `on` in the column of each row's class and `off` elsewhere. A single
/// column stands for two classes, and is `on` for the second.
template <class T>
void gather_one_hot(const Table& codes, Selection rows, View<T> targets, T off = 0, T on = 1) {
  clear(targets);
  for (Index i = 0; i < rows.count; ++i) {
    const int code = code_at(codes, rows[i]);
    if (off != 0)
      for (Index j = 0; j < targets.cols; ++j) targets(i, j) = off;
    if (targets.cols == 1)
      targets(i, 0) = code ? on : off;
    else
      targets(i, code) = on;
  }
}

/// Two classes share one signed score; more have one each.
constexpr Index score_columns(Index classes) { return classes == 2 ? 1 : classes; }

/// The code with the highest score; for a single score, whether it is positive.
template <class T>
int best_class(const T* scores, Index size) {
  if (size == 1) return scores[0] > 0;
  int best = 0;
  T highest = scores[0];
  for (int j = 1; j < size; ++j) {
    best = scores[j] > highest ? j : best;
    highest = scores[j] > highest ? scores[j] : highest;
  }
  return best;
}

}  // namespace ncfast
