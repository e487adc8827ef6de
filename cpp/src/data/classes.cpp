#include "data/classes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <ncfast/record.hpp>

#include "base/dtypes.hpp"
#include "base/errors.hpp"

namespace ncfast {
namespace {

// Labels are nearly always small numbers, for which a table is much faster than a search.
constexpr int table_size = 1024;
bool in_table(int label) { return label >= 0 && label < table_size; }

template <class Body>
void for_labels(const Table& y, const Samples& samples, const char* name, Body body) {
  require(y.cols == 1 && !y.sparse(), name, " must be one dense column of labels");
  const Selection rows = samples.rows();
  visit_dtype(y.dtype, y.data, [&](auto* labels) {
    for (Index i = 0; i < rows.count; ++i) {
      const auto label = static_cast<double>(labels[rows[i] * y.row_step]);
      if (!(std::abs(label) <= std::numeric_limits<int>::max() && label == int(label))) {
        require(!std::isnan(label), name, " contains NaN at row ", rows[i]);
        require(!std::isinf(label), name, " contains infinity at row ", rows[i]);
        refuse("Unknown label type: ", name, " contains ", label, " at row ", rows[i],
               ", but labels must be 32-bit integers; for continuous targets use a regressor");
      }
      body(rows[i], int(label));
    }
  });
}

}  // namespace

Labels find_classes(const Table& y, const Samples& samples) {
  Labels classes;
  std::vector<int>& values = classes.values;
  bool seen[table_size] = {};
  for_labels(y, samples, "y", [&](Index, int label) {
    if (!in_table(label) || !std::exchange(seen[label], true)) values.push_back(label);
  });
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  values.shrink_to_fit();
  return classes;
}

Labels stream_classes(const Labels& known, const std::vector<int>& listed) {
  const bool first = known.size() == 0;
  require(!first || !listed.empty(), "classes must be passed on the first call to partial_fit");
  if (listed.empty() || known.multilabel) return known;
  const Labels found = find_classes(listed, Samples(length(listed)));
  require(first || found.values == known.values,
          "classes is not the same as on the last call to partial_fit");
  return first ? found : known;
}

void require_two_classes(const Labels& classes) {
  require(classes.size() >= 2, "a classifier needs at least 2 classes, but y has only one class");
}

void set_names(Labels& classes, std::vector<std::string> names, std::string dtype) {
  require(names.empty() || length(names) == classes.size(), "there are ", names.size(),
          " names for ", classes.size(), " classes");
  classes.names = std::move(names);
  classes.dtype = std::move(dtype);
}

double accuracy(const Table& y, const Array<int>& predicted, const Samples& samples) {
  require(y.cols == predicted.cols(), "y has ", y.cols, " columns, but needs ", predicted.cols());
  double right = 0;
  for (Index i = 0; i < y.rows; ++i) {
    bool equal = true;
    for (Index j = 0; j < y.cols; ++j) equal &= y.at(i, j) == predicted(i, j);
    if (equal) right += samples.weight(i);
  }
  return right / samples.total_weight();
}

Table encode_labels(const Table& y, const Samples& samples, const Labels& classes,
                    const char* name) {
  const std::vector<int>& values = classes.values;
  int code_of[table_size] = {};
  for (int code = 0; code < classes.size(); ++code)
    if (in_table(values[code])) code_of[values[code]] = code;
  const auto encode = [&](auto codes) {
    for_labels(y, samples, name, [&](Index row, int label) {
      const auto code =
          in_table(label) ? code_of[label]
                          : std::lower_bound(values.begin(), values.end(), label) - values.begin();
      require(code < classes.size() && values[code] == label, name, " has the label ", label,
              " at row ", row, ", which is not one of the model's classes");
      codes[row] = static_cast<typename decltype(codes)::value_type>(code);
    });
    return Table::owning(std::move(codes));
  };
  return classes.size() <= 256 ? encode(std::vector<std::uint8_t>(y.rows))
                               : encode(std::vector<int>(y.rows));
}

std::vector<double> class_weights(const Dataset& data) {
  std::vector<double> weights(data.classes.size());
  const Selection rows = data.samples.rows();
  for (Index i = 0; i < rows.count; ++i)
    weights[data.code(rows[i])] += data.samples.weight(rows[i]);
  return weights;
}

void Labels::write(Record& record) const {
  record.set_vector("classes", values);
  record.set("class_names", names);
  record.set_text("class_dtype", dtype);
  record.set_flag("multilabel", multilabel);
}

Labels Labels::read(const Record& record) {
  Labels labels{record.vector<int>("classes"), record.texts("class_names"),
                record.text("class_dtype"), record.flag("multilabel")};
  const std::vector<int>& values = labels.values;
  require(labels.size() >= 2 && std::adjacent_find(values.begin(), values.end(),
                                                   std::greater_equal<>()) == values.end(),
          "'classes' must hold two or more ascending labels");
  require(labels.names.empty() || length(labels.names) == labels.size(),
          "'class_names' must have one name for each class");
  return labels;
}

}  // namespace ncfast
