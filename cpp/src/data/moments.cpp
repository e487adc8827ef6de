#include "data/moments.hpp"

#include <cmath>
#include <limits>
#include <mutex>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/nonzeros.hpp"
#include "data/remote.hpp"
#include "kernels/gather.hpp"

namespace ncfast {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::vector<double> Moments::* statistics[] = {&Moments::weight,   &Moments::mean,
                                                         &Moments::variance, &Moments::low,
                                                         &Moments::high,     &Moments::zeros};

// The first value of each column, padded. Sums about it lose no digits to a distant origin.
Buffer<double> first_values(const Table& table, const Samples& samples, Missing missing) {
  Buffer<double> origin(padded<double>(table.cols));
  const Index searched = missing == Missing::refuse ? 1 : samples.size();
  for (Index j = 0; j < table.cols; ++j)
    for (Index i = 0; i < std::min(searched, samples.size()); ++i) {
      const double value = table.at(samples.rows()[i], j);
      if (!std::isfinite(value)) continue;
      origin[j] = value;
      break;
    }
  return origin;
}

void require_squarable(const Table& table, double variance, Index col, const char* name) {
  if (std::isfinite(variance)) return;
  refuse(column_label(table, table.encoder ? table.encoder->feature_of(col) : col), " of ", name,
         " is too large to square");
}

const RemotePass moments_pass("moments", [](const Part& part, const Record& arguments) {
  const std::string& name = arguments.text("table");
  Table table = name == "y" ? part.data.y : part.data.x;
  if (arguments.has("names")) table.names = &arguments.texts("names");
  const Moments moments =
      measure(table, part.data.samples,
              arguments.flag("missing") ? Missing::allow : Missing::refuse, name.c_str());
  Buffer<double> flat{moments.resolution, moments.rows};
  for (const auto statistic : statistics)
    flat.insert(flat.end(), (moments.*statistic).begin(), (moments.*statistic).end());
  return flat;
});

// Each part sums about an origin of its own, so the results are merged and not added.
Moments measure_parts(const Table& table, const Samples& samples, Missing missing,
                      const char* name) {
  Record arguments;
  arguments.set_text("table", name);
  arguments.set_flag("missing", missing != Missing::refuse);
  if (table.names && !table.names->empty()) arguments.set("names", *table.names);
  const Index cols = table.cols;
  const Array<double> parts =
      moments_pass.stack(samples, arguments, 2 + Index(std::size(statistics)) * cols);
  Moments all;
  for (Index i = 0; i < parts.rows(); ++i) {
    Moments part{{}, {}, {}, parts(i, 0), parts(i, 1)};
    const double* next = &parts(i, 2);
    for (const auto statistic : statistics) {
      (part.*statistic).assign(next, next + cols);
      next += cols;
    }
    all.merge(part);
  }
  all.rows = double(samples.size());
  for (Index j = 0; j < cols; ++j) require_squarable(table, all.variance[j], j, name);
  return all;
}

struct Measuring {
  const Table& table;
  const Samples& samples;
  const Scaling& unscaled;
  const Buffer<double>& origin;
  Missing missing;
  const char* name;
};

// Gives the four padded rows of `GatherKernels::add_moments`, and widens the extremes of `moments`.
Buffer<double> sum_cells(const Measuring& job, Moments& moments) {
  const Index cols = job.table.cols, stride = padded<double>(cols);
  const Index block_size = std::clamp<Index>(4096 / stride, 8, 256);
  std::mutex extremes;
  return sum_chunks(
      job.samples.size(), 4 * stride, 40.0 * double(stride), [&](Range chunk, double* sum) {
        const Workspace::Frame frame(thread_scratch());
        const View<double> ends = thread_scratch().matrix<double>(2, cols);
        std::fill_n(ends.row(0), stride, infinity);
        std::fill_n(ends.row(1), stride, -infinity);
        walk_blocks(chunk, block_size, [&](Range block, Workspace& scratch) {
          const Selection rows = job.samples.rows().slice(block);
          kernels<GatherKernels<double>>().add_moments(
              gather<double>(job.table, rows, job.unscaled, scratch, job.missing, job.name),
              job.origin.data(), gather_weights<double>(job.samples, rows, scratch),
              {sum, 4, cols, stride}, ends);
        });
        const std::lock_guard<std::mutex> one_at_a_time(extremes);
        for (Index j = 0; j < cols; ++j) {
          moments.low[j] = std::min(moments.low[j], ends(0, j));
          moments.high[j] = std::max(moments.high[j], ends(1, j));
        }
      });
}

// The same from the stored cells, and then from all the other cells of a column at once.
Buffer<double> sum_nonzeros(const Measuring& job, Moments& moments) {
  struct alignas(line_bytes) Stored {
    double weight = 0, first = 0, second = 0, low = infinity, high = -infinity, absent = 0, origin;
    Index count = 0;
  };
  const Samples& samples = job.samples;
  const Index cols = job.table.cols, stride = padded<double>(cols);
  std::vector<Stored> columns(cols);
  for (Index j = 0; j < cols; ++j) columns[j].origin = job.origin[j];
  walk_blocks({0, samples.size()}, 96, [&](Range block, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    const auto x =
        gather_nonzeros<double>(job.table, rows, job.unscaled, scratch, job.missing, job.name);
    for (Index i = 0; i < x.rows; ++i) {
      const double weight = samples.weight(rows[i]);
      for (Index k = x.starts[i]; k < x.starts[i + 1]; ++k) {
        Stored& column = columns[x.columns[k]];
        const double cell = x.values[k], gap = cell - column.origin;
        if (cell == 0) continue;
        ++column.count;
        if (std::isnan(cell)) {
          column.absent += weight;
          continue;
        }
        column.weight += weight;
        column.first += weight * gap;
        column.second += weight * gap * gap;
        column.low = std::min(column.low, cell);
        column.high = std::max(column.high, cell);
      }
    }
  });
  Buffer<double> sums(4 * stride);
  for (Index j = 0; j < cols; ++j) {
    const Stored& column = columns[j];
    const bool has_zeros = column.count < samples.size();
    const double zeros =
        has_zeros ? std::max(0.0, samples.total_weight() - column.weight - column.absent) : 0;
    sums[j] = column.weight + zeros;
    sums[stride + j] = column.first - zeros * column.origin;
    sums[2 * stride + j] = column.second + zeros * column.origin * column.origin;
    sums[3 * stride + j] = zeros;
    moments.low[j] = has_zeros ? std::min(column.low, 0.0) : column.low;
    moments.high[j] = has_zeros ? std::max(column.high, 0.0) : column.high;
  }
  return sums;
}

}  // namespace

Moments measure(const Table& table, const Samples& samples, Missing missing, const char* name) {
  if (samples.remote()) return measure_parts(table, samples, missing, name);
  const Index cols = table.cols, stride = padded<double>(cols);
  const Buffer<double> origin = first_values(table, samples, missing);
  const Scaling unscaled(cols);
  Moments moments;
  moments.low.assign(cols, infinity);
  moments.high.assign(cols, -infinity);
  const Buffer<double> sums =
      (table.sparse() && stays_sparse(table, unscaled) ? sum_nonzeros : sum_cells)(
          {table, samples, unscaled, origin, missing, name}, moments);

  moments.rows = double(samples.size());
  moments.resolution = table.dtype == Dtype::float32 ? 0x1p-24 : 0x1p-53;
  moments.weight.assign(&sums[0], &sums[0] + cols);
  moments.zeros.assign(&sums[3 * stride], &sums[3 * stride] + cols);
  moments.mean.resize(cols);
  moments.variance.resize(cols);
  for (Index j = 0; j < cols; ++j) {
    const double weight = sums[j];
    if (weight == 0) {
      moments.low[j] = moments.high[j] = 0;
      continue;
    }
    const double shift = sums[stride + j] / weight;
    const double variance = sums[2 * stride + j] / weight - shift * shift;
    require_squarable(table, variance, j, name);
    moments.mean[j] = origin[j] + shift;
    moments.variance[j] = std::max(variance, 0.0);
  }
  return moments;
}

// Bhatia and Davis: the variance reaches this bound only if all the weight is at the two ends.
bool Moments::two_valued(Index col) const {
  const double bound = (mean[col] - low[col]) * (high[col] - mean[col]);
  if (!varies(col) || variance[col] < (1 - 1e-9) * bound) return false;
  // Beside a fill value such as 1e20, all the other values round to one. Only zeros are counted.
  const auto [small, large] = std::minmax(
      low[col], high[col], [](double a, double b) { return std::abs(a) < std::abs(b); });
  if (std::abs(small) > 1e-4 * std::abs(large)) return true;
  return small == 0 && zeros[col] >= (1 - 1e-6) * weight[col] * (1 - mean[col] / large);
}

bool Moments::varies(Index col) const {
  return std::sqrt(variance[col]) > std::max(4 * resolution * std::abs(mean[col]), 1e-150);
}

bool Moments::settled() const {
  for (Index j = 0; j < length(mean); ++j)
    if (!varies(j)) return false;
  return rows >= warm_up_rows;
}

void Moments::merge(const Moments& other) {
  if (mean.empty()) {
    *this = other;
    return;
  }
  resolution = std::max(resolution, other.resolution);
  rows += other.rows;
  const bool has_extremes = !low.empty() && !other.low.empty();
  for (Index j = 0; j < length(mean); ++j) {
    if (other.weight[j] == 0) continue;
    const bool varied = varies(j);
    if (has_extremes) {
      low[j] = weight[j] > 0 ? std::min(low[j], other.low[j]) : other.low[j];
      high[j] = weight[j] > 0 ? std::max(high[j], other.high[j]) : other.high[j];
      zeros[j] += other.zeros[j];
    }
    weight[j] += other.weight[j];
    const double share = other.weight[j] / weight[j], gap = other.mean[j] - mean[j];
    mean[j] += share * gap;
    variance[j] = (1 - share) * (variance[j] + share * gap * gap) + share * other.variance[j];
    if (!varied && varies(j)) rows = other.rows;
  }
}

void Moments::set_column(Index col, const Moments& other) {
  for (const auto statistic : statistics) (this->*statistic)[col] = (other.*statistic)[col];
}

void Moments::assume_normal() {
  low = high = mean;
  zeros.assign(mean.size(), 0);
  for (Index j = 0; j < length(mean); ++j) {
    low[j] -= 3 * std::sqrt(variance[j]);
    high[j] += 3 * std::sqrt(variance[j]);
  }
}

Scaling Moments::scaling(bool center, bool scale) const {
  if (center) return scale ? standardizing() : centring();
  if (!scale) return Scaling(length(mean));
  Moments about_zero = *this;
  for (Index j = 0; j < length(mean); ++j) {
    about_zero.variance[j] += mean[j] * mean[j];
    about_zero.mean[j] = 0;
  }
  return about_zero.standardizing();
}

Scaling Moments::standardizing() const {
  std::vector<double> scale(mean.size(), 1.0);
  for (Index j = 0; j < length(mean); ++j)
    if (variance[j] > 0)  // Rounding noise is kept small by dividing it by the value itself.
      scale[j] = varies(j) ? std::sqrt(variance[j]) : std::max(std::abs(mean[j]), 1e-140);
  return Scaling(mean, std::move(scale));
}

Scaling Moments::centring() const { return Scaling(mean, std::vector<double>(mean.size(), 1.0)); }

Scaling Moments::standardizing_targets() const {
  std::vector<double> scale(mean.size());
  for (Index j = 0; j < length(mean); ++j)
    scale[j] = varies(j) ? std::sqrt(variance[j]) : 1e-7 * (mean[j] == 0 ? 1 : std::abs(mean[j]));
  return Scaling(mean, std::move(scale));
}

Record Moments::record() const {
  Record record;
  record.set_vector("weight", weight);
  record.set_vector("mean", mean);
  record.set_vector("variance", variance);
  record.set_vector("low", low);
  record.set_vector("high", high);
  record.set_vector("zeros", zeros);
  record.set_number("resolution", resolution);
  record.set_number("rows", rows);
  return record;
}

Moments Moments::read(const Record& record, Index cols) {
  Moments moments{record.vector<double>("weight", cols), record.vector<double>("mean", cols),
                  record.vector<double>("variance", cols), record.number("resolution"),
                  record.number("rows")};
  for (Index j = 0; j < cols; ++j)
    require(moments.weight[j] >= 0 && moments.variance[j] >= 0, "moments must not be negative");
  moments.assume_normal();
  if (record.has("low")) {
    moments.low = record.vector<double>("low", cols);
    moments.high = record.vector<double>("high", cols);
    moments.zeros = record.vector<double>("zeros", cols);
  }
  return moments;
}

}  // namespace ncfast
