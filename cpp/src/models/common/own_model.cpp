#include <ncfast/own_model.hpp>

#include "base/errors.hpp"
#include "data/rows.hpp"

namespace ncfast {

template <class T>
View<const T> read_rows(const Table& table, Selection rows, const Scaling& scaling,
                        Workspace& scratch) {
  require(scaling.size() == table.cols, "the table has ", table.cols,
          " columns, but the scaling has ", scaling.size());
  for (Index i = 0; i < rows.count; ++i)
    require(rows[i] >= 0 && rows[i] < table.rows, "the table has no row ", rows[i]);
  return gather<T>(table, rows, scaling, scratch);
}

template View<const float> read_rows(const Table&, Selection, const Scaling&, Workspace&);
template View<const double> read_rows(const Table&, Selection, const Scaling&, Workspace&);

}  // namespace ncfast
