// The public map: its options, its file, and the questions that it answers.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ncfast/som.hpp>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "data/inputs.hpp"
#include "io/word_or_array.hpp"
#include "linalg/eigen.hpp"
#include "models/common/answers.hpp"
#include "models/som/scaling.hpp"
#include "models/som/state.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

template <class T>
void require_one_or_two(const Auto<std::vector<T>>& values, const char* rule) {
  if (values)
    require(values->size() == 1 || values->size() == 2, rule, "; got ", values->size(), " values");
}

// The weighted mean, over the rows that have a winner, of what `score` writes for each row.
template <class T>
double mean_over_rows(const Som<T>& som, const Codebook<T>& codebook, const Table& x,
                      const Table& sample_weight,
                      FunctionRef<void(Selection, const Matches<T>&, double*, Workspace&)> score) {
  require_cells(x, "X");
  const Samples samples(x.rows, sample_weight);
  const auto add = [&](Range block, double* sum, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    const Matches<T> found = codebook.find(x, rows, som.input_scaling(), scratch, Missing::allow);
    double* scores = scratch.take<double>(rows.count);
    score(rows, found, scores, scratch);
    for (Index i = 0; i < rows.count; ++i) {
      if (found.winner[i] < 0) continue;
      sum[0] += samples.weight(rows[i]);
      sum[1] += samples.weight(rows[i]) * scores[i];
    }
  };
  const Buffer<double> sums = sum_rows(som, samples.size(), 2, add);
  require_known_rows(sums[0]);
  return sums[1] / sums[0];
}

// (units, kinds): the summed weight of the rows of each kind that each unit wins.
template <class T>
Buffer<double> tally(const Som<T>& som, const Table& x, const Samples& samples, const Table& codes,
                     Index kinds) {
  require_memory(32.0 * double(som.n_units()) * double(kinds), "counting labels",
                 "use fewer labels");
  const auto add = [&](Range block, double* counts, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    int* winner = scratch.take<int>(rows.count);
    som.choose(x, rows, winner, scratch);
    for (Index i = 0; i < rows.count; ++i) {
      const Index kind = codes.given() ? code_at(codes, rows[i]) : 0;
      if (winner[i] >= 0) counts[winner[i] * kinds + kind] += samples.weight(rows[i]);
    }
  };
  return sum_rows(som, samples.size(), som.n_units() * kinds, add);
}

}  // namespace

void SomOptions::describe(Fields& fields) {
  IterativeOptions::describe(fields);
  fields.automatic("standardize", standardize);
  fields.optional("layers", layers, size_bounds);
  fields.optional("feature_weights", feature_weights, at_least(0).at_most(1e12));
  fields.automatic("shape", shape, size_bounds);
  describe_word_or_array(fields, "topology", topology, Names{"hexagonal", "rectangular"},
                         adjacency);
  fields.plain("toroidal", toroidal);
  fields.plain("algorithm", algorithm, Names{"batch", "online"});
  fields.plain("neighborhood", neighborhood, Names{"gaussian", "bubble"});
  fields.plain("metric", metric, metric_names);
  describe_word_or_array(fields, "init", init, Names{"pca", "random"}, initial_codebook);
  fields.automatic("sigma", sigma, sigma_bounds);
  fields.automatic("learning_rate", learning_rate, map_rate_bounds);
  fields.plain("decay", decay, Names{"exponential", "linear", "inverse"});
  fields.automatic("decay_passes", decay_passes, at_least(1).at_most(1e12));
  fields.plain("shuffle", shuffle);
  require_one_or_two(shape, "shape must be (rows, columns), or the length of a chain");
  require_one_or_two(sigma, "sigma must be one number or (start, end)");
  require_one_or_two(learning_rate, "learning_rate must be one number or (start, end)");
}

template <class T>
const SomState<T>& Som<T>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class T>
InputPolicy Som<T>::input_policy() const {
  return map_inputs(this->options);
}

template <class T>
void Som<T>::rescale(const Rescaling& change) {
  SomState<T> som = *state_;
  som.codebook = rescaled(som.codebook, change);
  state_ = std::make_shared<const SomState<T>>(std::move(som));
}

template <class T>
void Som<T>::train(const Dataset& data, Start start) {
  const bool resumes = this->fitted();
  if (!resumes || data.inputs->moved) {
    this->input_ = map_scaling(this->options, data);
    if (resumes) rescale({data.scaling(), this->input_, {}});
  }
  state_ = std::make_shared<const SomState<T>>(
      train_map<T>(this->options, with_scaling(data, this->input_), start,
                   resumes ? state_.get() : nullptr, this->report_));
}

template <class T>
const SomStructure& Som<T>::structure() const {
  return state().structure;
}

template <class T>
Array<double> Som<T>::codebook() const {
  return to_raw(scaled_codebook(), this->input_);
}

template <class T>
const Array<double>& Som<T>::scaled_codebook() const {
  return state().codebook.values();
}

template <class T>
const Array<double>& Som<T>::positions() const {
  return state().lattice->positions();
}

template <class T>
Array<int> Som<T>::edges() const {
  const std::vector<Lattice::Edge>& links = state().lattice->edges();
  Array<int> ends(length(links), 2);
  for (Index i = 0; i < ends.rows(); ++i) std::tie(ends(i, 0), ends(i, 1)) = links[i];
  return ends;
}

template <class T>
double Som<T>::work_per_row() const {
  return state().codebook.work_per_row();
}

template <class T>
void Som<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  std::copy_n(state().codebook.find(x, rows, this->input_, scratch, Missing::allow).winner,
              rows.count, out);
}

template <class T>
void Som<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                      Workspace& scratch) const {
  const Matches<T> found = state().codebook.find(x, rows, this->input_, scratch, Missing::allow);
  const bool squared = structure().metric == Metric::euclidean;
  const Array<double>& places = positions();
  for (Index i = 0; i < rows.count; ++i)
    for (Index axis = 0; axis < out.cols; ++axis)
      out(i, axis) = found.winner[i] < 0           ? std::numeric_limits<T>::quiet_NaN()
                     : output == Output::transform ? T(places(found.winner[i], axis))
                     : squared                     ? -std::sqrt(found.distance[i])
                                                   : -found.distance[i];
}

template <class T>
Array<int> Som<T>::predict(const Table& x) const {
  Array<int> units(x.rows);
  this->winners(x, units.data());
  return units;
}

template <class T>
double Som<T>::quantization_error(const Table& raw, const Table& sample_weight) const {
  const Table x = this->encoded(raw);
  const bool squared = structure().metric == Metric::euclidean;
  return mean_over_rows<T>(
      *this, state_->codebook, x, sample_weight,
      [&](Selection rows, const Matches<T>& found, double* distance, Workspace&) {
        for (Index i = 0; i < rows.count; ++i)
          distance[i] = squared ? std::sqrt(double(found.distance[i])) : found.distance[i];
      });
}

template <class T>
double Som<T>::topographic_error(const Table& raw, const Table& sample_weight) const {
  const Table x = this->encoded(raw);
  const SomState<T>& map = state();
  return mean_over_rows<T>(
      *this, map.codebook, x, sample_weight,
      [&](Selection rows, const Matches<T>& found, double* torn, Workspace& scratch) {
        const int* second = map.codebook.find_second(x, rows, this->input_, found, scratch).winner;
        for (Index i = 0; i < rows.count; ++i)
          torn[i] = second[i] >= 0 && !map.lattice->adjacent(found.winner[i], second[i]);
      });
}

template <class T>
Array<double> Som<T>::u_matrix() const {
  const auto units = scaled_codebook().eigen();
  Array<double> heights(structure().rows, structure().cols);
  std::vector<int> neighbours(n_units());
  for (const auto& [a, b] : state_->lattice->edges()) {
    const double distance = (units.row(a) - units.row(b)).norm();
    for (const int unit : {a, b}) heights[unit] += (distance - heights[unit]) / ++neighbours[unit];
  }
  return heights;
}

template <class T>
Array<Index> Som<T>::hits(const Table& x) const {
  const Buffer<double> counts = tally(*this, this->encoded(x), Samples(x.rows), {}, 1);
  const SomStructure& map = structure();
  return Array<Index>(View<const double>{counts.data(), map.rows, map.cols, map.cols});
}

template <class T>
Array<int> Som<T>::label_units(const Table& raw, const Table& y, const Table& sample_weight) const {
  const Table x = this->encoded(raw);
  require_targets(y, x.rows, "y");
  require(y.cols == 1, "y must have one label for each row; got ", y.cols, " columns");
  const Samples samples(x.rows, sample_weight);
  const Labels classes = find_classes(y, samples);
  const Buffer<double> votes =
      tally(*this, x, samples, encode_labels(y, samples, classes), classes.size());

  std::vector<int> majorities;
  std::vector<double> voted_units;
  Array<int> labels(n_units());
  RowIds silent;
  const Array<double>& units = scaled_codebook();
  for (Index k = 0; k < n_units(); ++k) {
    const double* first = &votes[k * classes.size()];
    const double* most = std::max_element(first, first + classes.size());
    if (*most == 0) {
      silent.push_back(RowId(k));
      continue;
    }
    majorities.push_back(labels[k] = classes.values[most - first]);
    voted_units.insert(voted_units.end(), &units(k, 0), &units(k, 0) + x.cols);
  }
  require_known_rows(double(majorities.size()));

  const Codebook<double> voted(
      Array<double>(View<const double>{voted_units.data(), length(majorities), x.cols, x.cols}),
      structure().metric);
  const Scaling unscaled(x.cols);
  answer_rows(*this, length(silent), voted.work_per_row(), [&](Range block, Workspace& scratch) {
    const Selection rows(silent.data() + block.first, block.count);
    const int* nearest = voted.find(units, rows, unscaled, scratch).winner;
    for (Index i = 0; i < rows.count; ++i) labels[rows[i]] = majorities[nearest[i]];
  });
  return labels;
}

template <class T>
Array<int> Som<T>::cluster_units(std::vector<Index> candidates, Linkage linkage) const {
  require(!candidates.empty(), "n_clusters must not be an empty sequence");
  for (const Index count : candidates)
    require(count >= 1 && count <= n_units(), "n_clusters must be from 1 to the ", n_units(),
            " units of the map; got ", count);
  std::sort(candidates.begin(), candidates.end());
  Array<int> groups;
  on_threads_of(*this, double(n_units()) * work_per_row(), [&] {
    groups = group_units(scaled_codebook(), state_->hits, candidates, linkage);
  });
  return groups;
}

template <class T>
Array<double> Som<T>::impute(const Table& x) const {
  const Table inputs = this->encoded(x);
  Array<double> units(n_units(), x.cols), mean(1, x.cols);
  const Array<double> encoded_units = codebook();
  this->encoder().decode(encoded_units.view(), units.view());
  this->encoder().decode(View<const double>{state_->mean.data(), 1, inputs.cols, 0}, mean.view());
  const Scaling unscaled(x.cols), unscaled_inputs(inputs.cols);
  const Encoder& encoder = this->encoder();
  Array<double> filled = make_result<double>(x.rows, x.cols);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const View<double> raw = gather<double>(x, block, unscaled, scratch, Missing::allow);
    // A missing level encodes as zeros, which would favour the units that mix levels.
    const View<double> known =
        gather<double>(inputs, block, unscaled_inputs, scratch, Missing::allow);
    for (Index i = 0; i < block.count; ++i)
      for (Index j = 0; j < x.cols; ++j)
        if (std::isnan(raw(i, j)))
          std::fill_n(&known(i, encoder.start(j)), encoder.columns()[j].slots, raw(i, j));
    int* winner = scratch.take<int>(block.count);
    choose(known, Range{0, block.count}, winner, scratch);
    for (Index i = 0; i < block.count; ++i) {
      const double* guess = winner[i] < 0 ? mean.data() : &units(winner[i], 0);
      for (Index j = 0; j < x.cols; ++j)
        filled(block.first + i, j) = std::isnan(raw(i, j)) ? guess[j] : raw(i, j);
    }
  });
  return filled;
}

template <class T>
void Som<T>::write_state(Record& record) const {
  state().write(record);
}

template <class T>
void Som<T>::read_state(const Record& record) {
  state_ = std::make_shared<const SomState<T>>(SomState<T>::read(record, this->n_inputs()));
}

template class Som<float>;
template class Som<double>;

}  // namespace ncfast
