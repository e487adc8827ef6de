#include "search/voronoi.hpp"

#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/remote.hpp"
#include "linalg/eigen.hpp"
#include "search/sparse_search.hpp"

namespace ncfast {
namespace {

// Below this many operations for a row, reading it costs more than the search that bounds save.
constexpr double least_work_for_bounds = 3000;

template <class T>
Buffer<double> sum_part(const Part& part, const Record& arguments) {
  const Index features = part.data.x.cols;
  const Scaling scaling = Scaling::read(arguments, "input", features);
  const Codebook<T> codebook(arguments.array<double>("codebook", {Record::any, features}),
                             Metric(arguments.integer("metric", 0, int(Metric::manhattan))));
  const Missing missing = arguments.flag("missing") ? Missing::allow : Missing::refuse;
  if (!arguments.flag("tracked")) return voronoi_sums(part.data, scaling, codebook, missing).flat;
  if (!part.memory.has_value()) part.memory = VoronoiTracker<T>();
  auto& tracker = std::any_cast<VoronoiTracker<T>&>(part.memory);
  return tracker.sums(part.data, scaling, codebook, missing).flat;
}

template <class T>
const RemotePass voronoi_pass("voronoi", sum_part<T>, dtype_of<T>);

template <class T>
VoronoiSums sum_parts(const Samples& samples, const Scaling& scaling, const Codebook<T>& codebook,
                      Missing missing, bool tracked) {
  Record arguments;
  scaling.write(arguments, "input");
  arguments.set_array("codebook", codebook.values().view());
  arguments.set_integer("metric", int(codebook.metric()));
  arguments.set_flag("missing", missing == Missing::allow);
  arguments.set_flag("tracked", tracked);
  VoronoiSums sums(codebook.size(), codebook.features(), missing);
  sums.flat = voronoi_pass<T>.sum(samples, std::move(arguments));
  return sums;
}

template <class T>
void add_dense_rows(const Dataset& data, Selection rows, const Matches<T>& found,
                    const CellSums& sums, Workspace& scratch) {
  kernels<NearestKernels<T>>().add_rows(found.rows, found.has_missing,
                                        gather_weights<T>(data.samples, rows, scratch),
                                        found.winner, found.distance, sums);
}

// Partial sums would each be as large as the codebook. So threads share out first the rows, to find
// their winners, and then the prototypes, to add up their rows.
template <class T>
VoronoiSums sum_sparse_rows(const Dataset& data, const Scaling& scaling,
                            const Codebook<T>& codebook, Missing missing, int* winners) {
  const Samples& samples = data.samples;
  const Index count = codebook.size(), features = codebook.features();
  const double reading = 200 * nonzeros_per_row(data.x, Scaling());
  const Workspace::Frame frame(thread_scratch());
  if (!winners) winners = thread_scratch().take<int>(samples.size());
  SparseSearch<T> search(codebook, scaling);
  search.add_screen(thread_scratch());
  for_blocks(samples.size(), reading * double(divide_up(count, 16)),
             [&](Range block, Workspace& scratch) {
               search.find(search.read(data.x, samples.rows().slice(block), missing, scratch),
                           winners + block.first, scratch);
             });

  std::vector<RowIds> places(count);
  for (Index i = 0; i < samples.size(); ++i)
    if (winners[i] >= 0) places[winners[i]].push_back(RowId(i));
  const auto rows_at = [&](const RowId* some, Index size, Workspace& scratch) {
    RowId* const rows = scratch.take<RowId>(size);
    for (Index i = 0; i < size; ++i) rows[i] = RowId(samples.rows()[some[i]]);
    return Selection(rows, size);
  };
  VoronoiSums sums(count, features, missing);
  sums.flat.resize(sums.size());
  const CellSums cells = sums.layout(sums.flat.data());
  std::vector<double> distances(count);
  parallel_for(count, reading * double(samples.size()), [&](Index k) {
    double* const sum = cells.values.row(k);
    double total = 0, total_distance = 0;
    walk_blocks({0, length(places[k])}, 96, [&](Range block, Workspace& scratch) {
      const Selection rows = rows_at(&places[k][block.first], block.count, scratch);
      const SparseView<double> s = search.read(data.x, rows, missing, scratch);
      for (Index i = 0; i < rows.count; ++i) {
        const double weight = samples.weight(rows[i]), distance = search.distance(s, i, k);
        if (std::isnan(distance)) {
          winners[places[k][block.first + i]] = -1;
          continue;
        }
        total += weight;
        total_distance += weight * distance;
        for (Index cell = s.starts[i]; cell < s.starts[i + 1]; ++cell)
          sum[s.columns[cell]] += weight * s.values[cell];
      }
    });
    map(sum, features) += total * map(search.scaled_zeros());
    cells.weight[k] = total;
    distances[k] = total_distance;
  });
  *cells.distance = std::accumulate(distances.begin(), distances.end(), 0.0);

  RowIds open;
  for (Index i = 0; i < samples.size(); ++i)
    if (winners[i] < 0) open.push_back(RowId(i));
  walk_blocks({0, length(open)}, block_rows(codebook.work_per_row()),
              [&](Range block, Workspace& scratch) {
                const Selection rows = rows_at(&open[block.first], block.count, scratch);
                const Matches<T> found = codebook.find(data.x, rows, scaling, scratch, missing);
                add_dense_rows(data, rows, found, cells, scratch);
                for (Index i = 0; i < rows.count; ++i)
                  winners[open[block.first + i]] = found.winner[i];
              });
  return sums;
}

}  // namespace

VoronoiSums::VoronoiSums(Index prototypes, Index features, Missing missing)
    : prototypes_(prototypes),
      features_(features),
      stride_(padded<double>(features)),
      tables_(missing == Missing::allow ? 2 : 1) {}

Index VoronoiSums::size() const { return prototypes_ * (tables_ * stride_ + 1) + 1; }

CellSums VoronoiSums::layout(double* sums) const {
  const Index table = prototypes_ * stride_;
  return {{sums, prototypes_, features_, stride_},
          {tables_ == 2 ? sums + table : nullptr, prototypes_, features_, stride_},
          sums + tables_ * table,
          sums + size() - 1};
}

Array<double> VoronoiSums::present() const {
  Array<double> present(prototypes_, features_);
  for (Index k = 0; k < prototypes_; ++k) {
    auto rest = map(present).row(k).array();
    rest = weight(k);
    if (tables_ == 1) continue;
    rest -= map(cells().absent).row(k).array();
    rest = (rest > 1e-12 * weight(k)).select(rest, 0);  // Less is the difference's rounding error.
  }
  return present;
}

double VoronoiSums::total_weight() const {
  return std::accumulate(cells().weight, cells().weight + prototypes_, 0.0);
}

double VoronoiSums::mean_distance() const {
  const double total = total_weight();
  require_known_rows(total);
  return total_distance() / total;
}

void VoronoiSums::transfer(const double* row, double weight, Index from, Index to) {
  const CellSums sums = cells();
  for (Index j = 0; j < features_; ++j) {
    const bool is_missing = row[j] != row[j];
    const View<double> table = is_missing ? sums.absent : sums.values;
    const double amount = is_missing ? weight : weight * row[j];
    table(from, j) -= amount;
    table(to, j) += amount;
  }
  sums.weight[from] -= weight;
  sums.weight[to] += weight;
}

void require_known_rows(double weight) { require(weight > 0, "every row of X is all NaN"); }

template <class T>
VoronoiSums voronoi_sums(const Dataset& data, const Scaling& scaling, const Codebook<T>& codebook,
                         Missing missing, HamerlyBounds<T> bounds) {
  if (data.samples.remote()) return sum_parts(data.samples, scaling, codebook, missing, false);
  if (SparseSearch<T>::suits(data.x, codebook))
    return sum_sparse_rows(data, scaling, codebook, missing, bounds.winner);
  VoronoiSums sums(codebook.size(), codebook.features(), missing);
  const double search = codebook.work_per_row();
  // Bounds and the coarse screen leave few rows to the next stage: only a large block fills its
  // lanes.
  const Index block_size =
      block_rows(search) * (search < 1e6 && codebook.features() <= 128 ? 4 : 1);
  // The search runs at the machine's peak, so its operations count for less than other work.
  const double work = search / 16 + 20.0 * double(codebook.features());
  sums.flat = sum_chunks(data.samples.size(), sums.size(), work, [&](Range chunk, double* partial) {
    walk_blocks(chunk, block_size, [&](Range block, Workspace& scratch) {
      const Selection rows = data.samples.rows().slice(block);
      HamerlyBounds<T> part = bounds;
      if (part.winner) part.winner += block.first;
      if (part.clearance) part.clearance += block.first;
      const Matches<T> found = codebook.find(data.x, rows, scaling, scratch, missing, part);
      add_dense_rows(data, rows, found, sums.layout(partial), scratch);
    });
  });
  return sums;
}

template <class T>
VoronoiSums VoronoiTracker<T>::sums(const Dataset& data, const Scaling& scaling,
                                    const Codebook<T>& codebook, Missing missing) {
  if (data.samples.remote()) return sum_parts(data.samples, scaling, codebook, missing, true);
  winners_.resize(data.samples.size());
  if (SparseSearch<T>::suits(data.x, codebook))
    return voronoi_sums(data, scaling, codebook, missing, {winners_.data()});
  const bool bounded = codebook.work_per_row() >= least_work_for_bounds;
  clearance_.resize(bounded ? data.samples.size() : 0);
  HamerlyBounds<T> bounds{winners_.data(), bounded ? clearance_.data() : nullptr};
  if (!prototypes_.empty())
    bounds.drift = std::sqrt(
        (codebook.values().eigen() - prototypes_.eigen()).rowwise().squaredNorm().maxCoeff());
  prototypes_ = codebook.values();
  return voronoi_sums(data, scaling, codebook, missing, bounds);
}

template class VoronoiTracker<float>;
template class VoronoiTracker<double>;
template VoronoiSums voronoi_sums(const Dataset&, const Scaling&, const Codebook<float>&, Missing,
                                  HamerlyBounds<float>);
template VoronoiSums voronoi_sums(const Dataset&, const Scaling&, const Codebook<double>&, Missing,
                                  HamerlyBounds<double>);

}  // namespace ncfast
