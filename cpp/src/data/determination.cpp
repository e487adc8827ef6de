#include "data/determination.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/moments.hpp"

namespace ncfast {
namespace {

// `gather` would pad each of these cells to a cache line.
void read_column(const Table& table, Selection rows, Index col, double* out) {
  visit_dtype(table.dtype, table.data, [&](auto* cells) {
    for (Index i = 0; i < rows.count; ++i)
      out[i] = double(cells[rows[i] * table.row_step + col * table.col_step]);
  });
}

}  // namespace

double determination(const Table& y, const Table& predicted, const Samples& samples) {
  require(y.rows == predicted.rows && y.cols == predicted.cols, "y has shape (", y.rows, ", ",
          y.cols, "), but needs (", predicted.rows, ", ", predicted.cols, ")");
  require(!y.sparse() && !predicted.sparse(), "y must be dense");
  return determination(y, samples, 40.0 * double(y.cols),
                       [&](Selection rows, Workspace&) { return Compared{y, predicted, rows}; });
}

double determination(const Table& y, const Samples& samples, double work_per_row,
                     FunctionRef<Compared(Selection, Workspace&)> compare) {
  std::vector<double> origin;  // Sums about it lose no digits.
  for (Index j = 0; j < y.cols; ++j) origin.push_back(y.at(samples.rows()[0], j));
  const auto add = [&](Range block, double* sums, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    const Compared compared = compare(rows, scratch);
    const double* weights = gather_weights<double>(samples, rows, scratch);
    double *truth = scratch.take<double>(rows.count), *answers = scratch.take<double>(rows.count);
    for (Index j = 0; j < y.cols; ++j) {
      read_column(compared.y, compared.rows, j, truth);
      read_column(compared.predicted, compared.rows, j, answers);
      double gaps = 0, squared_gaps = 0, squared_errors = 0;
      for (Index i = 0; i < rows.count; ++i) {
        const double weight = weights ? weights[i] : 1;
        const double gap = truth[i] - origin[j], error = truth[i] - answers[i];
        gaps += weight * gap;
        squared_gaps += weight * gap * gap;
        squared_errors += weight * error * error;
      }
      sums[3 * j] += gaps;
      sums[3 * j + 1] += squared_gaps;
      sums[3 * j + 2] += squared_errors;
    }
  };
  const Buffer<double> sums = sum_blocks(samples.size(), 3 * y.cols, work_per_row, add);
  double total = 0;
  for (Index j = 0; j < y.cols; ++j) {
    const double gaps = sums[3 * j], squared_errors = sums[3 * j + 2];
    const double spread = sums[3 * j + 1] - gaps * (gaps / samples.total_weight());
    if (!std::isfinite(spread)) measure(y, samples, Missing::refuse, "y");  // Names the cause.
    total += spread > 0 ? 1 - squared_errors / spread : squared_errors == 0;
  }
  return total / double(y.cols);
}

}  // namespace ncfast
