// How well real targets are predicted.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/workspace.hpp>

#include "base/function_ref.hpp"

namespace ncfast {

/// The weighted coefficient of determination over the rows of `samples`, averaged over the columns.
/// A constant column scores 1 if it is predicted exactly, and else 0. Both tables have one shape.
double determination(const Table& y, const Table& predicted, const Samples& samples);

/// Some rows of the targets and of their predictions, in dense tables.
struct Compared {
  Table y, predicted;
  Selection rows;
};

/// The same, where `compare` predicts a block of the rows of `y` at a time, on the caller's
/// threads.
double determination(const Table& y, const Samples& samples, double work_per_row,
                     FunctionRef<Compared(Selection, Workspace&)> compare);

}  // namespace ncfast
