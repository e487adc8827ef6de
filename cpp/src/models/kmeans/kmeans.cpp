// The public k-means model, over search/lloyd.
#include <algorithm>
#include <cmath>
#include <ncfast/kmeans.hpp>

#include "base/blocks.hpp"
#include "io/word_or_array.hpp"
#include "models/common/answers.hpp"
#include "models/kmeans/plan.hpp"
#include "search/sparse_search.hpp"
#include "search/start.hpp"
#include "search/voronoi.hpp"

namespace ncfast {

template <class T>
struct KMeansState {
  Codebook<T> codebook;
  std::vector<double> weights;  ///< Of all the rows that each centre has won.
  Random random;
  std::vector<int> labels;
  double inertia = 0;
};

namespace {

// From one label for each sample to one for each row. Rows of weight zero were never checked, so
// one that cannot be placed gets -1.
template <class T>
std::vector<int> label_all_rows(const Dataset& data, const Scaling& scaling,
                                const Codebook<T>& codebook, std::vector<int> of_samples) {
  if (data.samples.size() == data.x.rows || data.samples.remote()) return of_samples;
  std::vector<int> labels(data.x.rows, -1);
  for (Index i = 0; i < data.samples.size(); ++i) labels[data.samples.rows()[i]] = of_samples[i];
  for_blocks(data.x.rows, codebook.work_per_row(), [&](Range block, Workspace& scratch) {
    double* row = scratch.take<double>(data.x.cols);
    double* distances = scratch.take<double>(codebook.size());
    for (Index i = block.first; i < block.end(); ++i) {
      if (labels[i] >= 0) continue;
      for (Index j = 0; j < data.x.cols; ++j) row[j] = scaling.apply(data.x.at(i, j), j);
      labels[i] = codebook.exact().nearest(row, distances).index;
    }
  });
  return labels;
}

void require_labels(const std::vector<int>& labels, Index clusters) {
  for (const int label : labels)
    require(label >= -1 && label < clusters, "the label ", label, " names no cluster");
}

}  // namespace

void KMeansOptions::describe(Fields& fields) {
  IterativeOptions::describe(fields);
  fields.plain("n_clusters", n_clusters, size_bounds);
  describe_word_or_array(fields, "init", init, Names{"k-means++", "random"}, initial_centers);
}

template <class T>
const KMeansState<T>& KMeans<T>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class T>
InputPolicy KMeans<T>::input_policy() const {
  InputPolicy policy;
  policy.scale = this->options.standardize;
  policy.follows = true;
  return policy;
}

template <class T>
void KMeans<T>::rescale(const Rescaling& change) {
  state_ = std::make_shared<const KMeansState<T>>(
      KMeansState<T>{rescaled(state_->codebook, change), state_->weights, state_->random, {}});
}

template <class T>
void KMeans<T>::train(const Dataset& data, Start start) {
  const KMeansOptions& options = this->options;
  const Scaling& scaling = data.scaling();
  const bool partial = start == Start::partial;
  require(partial || this->fitted() || data.x.rows >= options.n_clusters, "n_samples=", data.x.rows,
          " should be >= n_clusters=", options.n_clusters);
  KMeansPlan plan = plan_kmeans(options, scaling);

  KMeansState<T> next;
  if (this->fitted()) {
    require(options.n_clusters == state_->codebook.size(), "n_clusters is ", options.n_clusters,
            ", but the fit that goes on has ", state_->codebook.size());
    plan.start = state_->codebook.values();
    next.weights = state_->weights;
    next.random = state_->random;
  } else {
    next.weights.resize(options.n_clusters);
    next.random = Random::from_seed(options.random_state);
  }

  KMeansFit fit;
  if (partial) {
    fit.centers =
        plan.start.empty() ? seed_centers<T>(data, scaling, plan, next.random) : plan.start;
    Loop loop;
    loop.pass = [&](Index) {
      absorb_rows<T>(data, scaling, fit.centers, next.weights, next.random);
      next.codebook = Codebook<T>(fit.centers);
      fit.labels.resize(data.samples.size());
      return Pass{voronoi_sums(data, scaling, next.codebook, Missing::refuse, {fit.labels.data()})
                      .mean_distance()};
    };
    Driver(options, plan.limits, true).run(loop, this->report_);
  } else {
    plan.history = this->report_;
    fit = fit_kmeans<T>(data, scaling, plan, next.random);
    this->report_ = std::move(fit.report);
    next.codebook = Codebook<T>(std::move(fit.centers));
    next.weights = std::move(fit.weights);
  }
  next.inertia = this->report_.loss * data.samples.total_weight();
  next.labels = label_all_rows(data, scaling, next.codebook, std::move(fit.labels));
  state_ = std::make_shared<const KMeansState<T>>(std::move(next));
}

template <class T>
void KMeans<T>::adopt(const Array<double>& centers, const Array<int>& labels, double inertia) {
  require_cells(centers, "centers");
  KMeansState<T> next;
  const Scaling scaling =
      measure(centers, Samples(centers.rows()), Missing::refuse, "centers").centring();
  next.codebook = Codebook<T>(to_scaled(centers, scaling));
  next.labels.assign(labels.begin(), labels.end());
  require_labels(next.labels, centers.rows());
  next.weights.resize(centers.rows());
  for (const int label : labels)
    if (label >= 0) ++next.weights[label];
  next.inertia = inertia;
  state_ = std::make_shared<const KMeansState<T>>(std::move(next));
  this->options.n_clusters = centers.rows();
  this->set_plain_inputs(scaling);
  this->report_ = {};
}

template <class T>
Array<double> KMeans<T>::centers() const {
  return to_raw(state().codebook.values(), this->input_);
}

template <class T>
const std::vector<int>& KMeans<T>::labels() const {
  return state().labels;
}

template <class T>
double KMeans<T>::inertia() const {
  return state().inertia;
}

template <class T>
double KMeans<T>::inertia(const Table& x, const Table& sample_weight) const {
  const Dataset data{this->encoded(x), {}, Samples(x.rows, sample_weight), {}, {}};
  double sum = 0;
  on_threads_of(*this, double(x.rows) * work_per_row(), [&] {
    sum = voronoi_sums(data, this->input_, state().codebook, Missing::refuse).total_distance();
  });
  return sum;
}

template <class T>
Array<int> KMeans<T>::predict(const Table& x) const {
  Array<int> clusters(x.rows);
  this->winners(x, clusters.data());
  return clusters;
}

template <class T>
Index KMeans<T>::output_size(Output output) const {
  return output == Output::transform ? state().codebook.size() : 0;
}

template <class T>
double KMeans<T>::work_per_row() const {
  return state().codebook.work_per_row();
}

template <class T>
void KMeans<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                         Workspace& scratch) const {
  const View<double> block = gather<double>(x, rows, this->input_, scratch);
  const View<T> distances = scratch.matrix<T>(rows.count, out.cols);
  kernels<NearestKernels<T>>().lengths(state().codebook.exact().interleaved(), block, distances);
  for (Index i = 0; i < rows.count; ++i) std::copy_n(distances.row(i), out.cols, out.row(i));
}

template <class T>
void KMeans<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  find_winners(state().codebook, x, rows, this->input_, Missing::refuse, out, scratch);
}

template <class T>
void KMeans<T>::write_state(Record& record) const {
  record.set_array("centers", state_->codebook.values().view());
  record.set_vector("weights", state_->weights);

  record.set_integer("random", std::int64_t(state_->random.state()));
  record.set_vector("labels", state_->labels);
  record.set_number("inertia", state_->inertia);
}

template <class T>
void KMeans<T>::read_state(const Record& record) {
  KMeansState<T> next;
  next.codebook = read_codebook<T>(record, "centers", this->n_inputs());
  const Index clusters = next.codebook.size();
  next.weights = record.vector<double>("weights", clusters);
  for (const double weight : next.weights) require(weight >= 0, "'weights' must not be negative");

  next.random = Random(record.integer("random", INT64_MIN, INT64_MAX));
  next.labels = record.vector<int>("labels");
  require_labels(next.labels, clusters);
  next.inertia = record.number("inertia");
  state_ = std::make_shared<const KMeansState<T>>(std::move(next));
}

template class KMeans<float>;
template class KMeans<double>;

}  // namespace ncfast
