#include <cmath>
#include <functional>
#include <ncfast/encoder.hpp>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "data/encoding_names.hpp"
#include "data/levels.hpp"

namespace ncfast {
namespace {

// A record holds only finite numbers, so the largest one stands for infinity, and for a typical
// value of NaN.
constexpr double none = std::numeric_limits<double>::max();

double to_saved(double value) { return std::isnan(value) ? none : std::clamp(value, -none, none); }
double limit_from_saved(double value) { return std::abs(value) == none ? 2 * value : value; }

enum Number { low, high, margin, typical, numbers };
enum Count { edges, slots, flag, skew, counts };

Record levels_record(const Levels& levels) {
  Record record;
  record.set_vector("values", levels.values);
  if (!levels.names.empty()) record.set("names", levels.names);
  record.set_text("dtype", levels.dtype);
  return record;
}

Levels read_levels(const Record& record, Index room) {
  Levels levels{record.vector<int>("values"), {}, record.text("dtype")};
  if (record.has("names")) levels.names = record.texts("names");
  require(length(levels.values) <= room &&
              (levels.names.empty() || levels.names.size() == levels.values.size()),
          "a column's levels must fit its indicators, and have one name each");
  return levels;
}

}  // namespace

Encoder::Encoder(Encoding encoding, std::vector<Column> columns)
    : encoding_(encoding), columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    column.encode(0, [&](Index k, double value) {
      if (value != 0) filled_by_zeros_.push_back(starts_.back() + k);
    });
    starts_.push_back(starts_.back() + column.width());
    in_place_ &= !column.levels && column.width() == 1;
    clips_ |= column.clip.bounded();
  }
}

Index Encoder::feature_of(Index input) const {
  return std::upper_bound(starts_.begin(), starts_.end(), input) - starts_.begin() - 1;
}

std::vector<Index> Encoder::ignored() const {
  std::vector<Index> features;
  for (Index j = 0; j < n_features(); ++j) {
    const Column& column = columns_[j];
    const bool silent = column.levels ? column.levels->values.empty() : column.clip.pinned();
    if (silent && !column.flags_missing) features.push_back(j);
  }
  return features;
}

std::vector<std::string> Encoder::encoded_names(const std::vector<std::string>& given) const {
  std::vector<std::string> names;
  for (Index j = 0; j < n_features(); ++j) {
    const Column& column = columns_[j];
    const std::string name = j < length(given) ? given[j] : join("x", j);
    if (!column.levels) names.push_back(name);
    for (Index k = 0; k < column.bins(); ++k) names.push_back(join(name, " bin ", k + 1));
    for (Index k = 0; k < column.slots; ++k) {
      const Levels& levels = *column.levels;
      names.push_back(k >= length(levels.values) ? join(name, " unused ", k + 1)
                      : levels.names.empty()     ? join(name, "=", levels.values[k])
                                                 : join(name, "=", levels.names[k]));
    }
    if (column.flags_missing) names.push_back(name + " missing");
  }
  return names;
}

template <class T>
void Encoder::decode(View<const T> encoded, View<T> raw) const {
  for (Index i = 0; i < raw.rows; ++i)
    for (Index j = 0; j < n_features(); ++j) {
      const T* values = &encoded(i, starts_[j]);
      const std::optional<Levels>& levels = columns_[j].levels;
      if (!levels)
        raw(i, j) = values[0];
      else if (const Index count = length(levels->values))
        raw(i, j) = T(levels->values[std::max_element(values, values + count) - values]);
      else
        raw(i, j) = std::numeric_limits<T>::quiet_NaN();
    }
}

template void Encoder::decode(View<const float>, View<float>) const;
template void Encoder::decode(View<const double>, View<double>) const;

Record Encoder::record() const {
  Array<double> real(n_features(), numbers);
  Array<int> whole(n_features(), counts);
  std::vector<double> all_edges;
  std::vector<Record> all_levels;
  for (Index j = 0; j < n_features(); ++j) {
    const Column& column = columns_[j];
    real(j, low) = to_saved(column.clip.low);
    real(j, high) = to_saved(column.clip.high);
    real(j, margin) = column.clip.margin;
    real(j, typical) = to_saved(column.typical);
    whole(j, edges) = int(column.edges.size());
    whole(j, slots) = int(column.slots);
    whole(j, flag) = column.flags_missing;
    whole(j, skew) = column.clip.evens_skew;
    all_edges.insert(all_edges.end(), column.edges.begin(), column.edges.end());
    if (column.levels) all_levels.push_back(levels_record(*column.levels));
  }
  Record record;
  record.set_text("encoding", encoding_names.begin()[int(encoding_)]);
  record.set_array("numbers", real.view());
  record.set_array("counts", whole.view());
  if (!all_edges.empty()) record.set_vector("edges", all_edges);
  if (!all_levels.empty()) record.set("levels", std::move(all_levels));
  return record;
}

Encoder Encoder::read(const Record& record) {
  const Array<double> real = record.array<double>("numbers", {Record::any, numbers});
  const Array<int> whole = record.array<int>("counts", {real.rows(), counts});
  const auto all_edges =
      record.has("edges") ? record.vector<double>("edges") : std::vector<double>();
  const auto all_levels = record.has("levels") ? record.children("levels") : std::vector<Record>();
  auto next_edge = all_edges.begin();
  auto next_levels = all_levels.begin();
  std::vector<Column> columns(real.rows());
  for (Index j = 0; j < real.rows(); ++j) {
    Column& column = columns[j];
    column.clip = {limit_from_saved(real(j, low)), limit_from_saved(real(j, high)), real(j, margin),
                   whole(j, skew) != 0};
    require(column.clip.low <= column.clip.high && column.clip.margin >= 0 && real(j, low) < none &&
                real(j, high) > -none,
            "the encoder's limits must be in order");
    const Index n_edges = whole(j, edges);
    column.slots = whole(j, slots);
    column.flags_missing = whole(j, flag);
    require(n_edges >= 0 && n_edges <= all_edges.end() - next_edge && column.slots >= 0 &&
                column.slots <= most_levels &&
                (column.slots == 0 || (n_edges == 0 && next_levels != all_levels.end())),
            "the encoder's counts must match its edges and levels");
    column.edges.assign(next_edge, next_edge + n_edges);
    next_edge += n_edges;
    require(std::adjacent_find(column.edges.begin(), column.edges.end(), std::greater_equal<>()) ==
                column.edges.end(),
            "the encoder's edges must ascend");
    if (column.slots > 0)
      column.levels = read_levels(*next_levels++, column.slots);
    else if (real(j, typical) != none)
      column.typical = real(j, typical);
  }
  return {Encoding(read_choice(record, "encoding", encoding_names)), std::move(columns)};
}

}  // namespace ncfast
