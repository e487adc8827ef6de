#include "data/bounded_sample.hpp"

#include "data/remote.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

// The inputs, targets and weight of each wanted sample that lies in this part.
const RemotePass rows_pass("rows", [](const Part& part, const Record& arguments) {
  const Dataset& data = part.data;
  Buffer<double> cells;
  for (const Index wanted : arguments.vector<Index>("samples")) {
    const Index sample = wanted - part.first_sample;
    if (sample < 0 || sample >= data.samples.size()) continue;
    const Index row = data.samples.rows()[sample];
    for (const Table* table : {&data.x, &data.y})
      for (Index j = 0; j < table->cols; ++j) cells.push_back(table->at(row, j));
    cells.push_back(data.samples.weight(row));
  }
  return cells;
});

// Codes must stay integers, and float32 tells later steps how finely the values were rounded.
Table table_of(View<const double> cells, Dtype dtype) {
  if (dtype == Dtype::int32 || dtype == Dtype::uint8) return Table::owning(Array<int>(cells));
  if (dtype == Dtype::float32) return Table::owning(Array<float>(cells));
  return Table::owning(Array<double>(cells));
}

}  // namespace

Dataset bounded_sample(const Dataset& data, Index most, Random& random) {
  if (!data.samples.remote()) {
    const Samples drawn = data.samples.subset(draw_rows(data.samples, most, random));
    return {data.x, data.y, drawn, data.classes, {}};
  }
  Record arguments;
  arguments.set_vector("samples", draw_places(data.samples.size(), most, random));
  const Index inputs = data.x.cols, targets = data.y.cols;
  const Array<double> fetched = rows_pass.stack(data.samples, arguments, inputs + targets + 1);
  const View<const double> cells = fetched.view();
  const Table weights = data.samples.weighted()
                            ? table_of(cells.columns({inputs + targets, 1}), Dtype::float64)
                            : Table();
  return {table_of(cells.columns({0, inputs}), data.x.dtype),
          targets > 0 ? table_of(cells.columns({inputs, targets}), data.y.dtype) : Table(),
          Samples(cells.rows, weights),
          data.classes,
          {}};
}

}  // namespace ncfast
