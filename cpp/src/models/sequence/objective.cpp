#include "models/sequence/objective.hpp"

#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"

namespace ncfast {
namespace {

Samples samples_of(const std::vector<Span>& spans) {
  std::vector<double> weights;
  for (const Span& span : spans) weights.push_back(span.weight);
  return Samples(length(spans), std::move(weights));
}

double mean_counted_steps(const std::vector<Span>& spans) {
  double steps = 0, weight = 0;
  for (const Span& span : spans) {
    steps += span.weight * double(span.steps - span.skipped);
    weight += span.weight;
  }
  return steps / weight;
}

}  // namespace

template <class T>
SequenceObjective<T>::SequenceObjective(const SequenceState<T>& model, const Scaling& input,
                                        const SequenceData& data, std::vector<Span> spans,
                                        std::optional<Index> truncation, double noise)
    : Objective<T>(model.stack.layout(), samples_of(spans),
                   3 * model.stack.work_per_step() * mean_counted_steps(spans)),
      model_(model),
      input_(input),
      data_(data),
      spans_(std::move(spans)),
      truncation_(truncation),
      noise_(noise),
      mean_steps_(mean_counted_steps(spans_)) {
  if (!model.stack.per_step()) return;
  double targets = 0, weight = 0;
  for (const Span& span : spans_) {
    targets += span.weight * data.count_targets(span);
    weight += span.weight;
  }
  require(targets > 0,
          "all the targets of the training steps, or of the held-out ones, are missing");
  for (Span& span : spans_) span.weight /= targets / weight;
}

template <class T>
std::vector<Span> SequenceObjective<T>::sorted_spans(Selection batch) const {
  std::vector<Span> spans(batch.count);
  for (Index i = 0; i < batch.count; ++i) spans[i] = spans_[batch[i]];
  sort_longest_first(spans);
  return spans;
}

template <class T>
double SequenceObjective<T>::accumulate(const T* parameters, Selection batch, T* gradient,
                                        std::uint64_t noise) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Stack<T>& stack = model_.stack;
  const Unfolding<T> unfolding(model_, parameters, input_, data_, {noise_, noise});
  const Backward<T> back{parameters, gradient ? stack.transpose(parameters, scratch) : nullptr,
                         gradient};
  const std::vector<Span> spans = sorted_spans(batch);
  double loss = 0;
  for_groups({spans.data(), batch.count}, stack.widest_group(), [&](Group group, Range) {
    const View<T> state = unfolding.start(group);
    loss += gradient ? unfolding.learn(group, state, back) : unfolding.loss(group, state);
  });
  return loss;
}

template <class T>
Index SequenceObjective<T>::steps_for(Selection batch) const {
  return moves_by_window() ? divide_up(sorted_spans(batch).front().steps, *truncation_) : 1;
}

// A part must fill the tiles of a product, and repay its own copy of the gradient. The count
// depends on the problem alone, as it decides the order of a sum.
template <class T>
Index SequenceObjective<T>::count_parts(Index spans, double work) const {
  const double least_work = std::max(5e5, 200.0 * double(this->layout().size()));
  Index parts = 1;
  while (parts < 16 && work >= double(2 * parts) * least_work &&
         spans >= (parts == 1 ? 4 : 24 * parts))
    parts *= 2;
  return parts;
}

// With a target for each step, learns one window of each span. Otherwise learns their last steps.
template <class T>
double SequenceObjective<T>::learn_truncated(const Unfolding<T>& unfolding, Group group,
                                             Index window, View<T> state,
                                             const Backward<T>& back) const {
  const Index most = *truncation_;
  Span* const parts = thread_scratch().take<Span>(group.count);
  const auto cut = [&](auto range_of) {
    for (Index i = 0; i < group.count; ++i) parts[i] = group[i].part(range_of(group[i]));
    return Group{parts, group.count};
  };
  if (moves_by_window())
    return unfolding.learn(cut([&](const Span&) { return Range{window * most, most}; }), state,
                           back);
  const auto lead = [&](const Span& span) { return std::max<Index>(span.steps - most, 0); };
  unfolding.advance(cut([&](const Span& span) { return Range{0, lead(span)}; }), state);
  return unfolding.learn(cut([&](const Span& span) { return Range{lead(span), most}; }), state,
                         back);
}

// Each thread takes whole sequences forward and back, so the threads meet once a step.
template <class T>
double SequenceObjective<T>::descend(T* parameters, Selection batch, const Step<T>& step) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Stack<T>& stack = model_.stack;
  // A window has only this share of a span's errors, but should move the weights as far.
  const double share = moves_by_window() ? std::min(1.0, double(*truncation_) / mean_steps_) : 1;
  const double work = this->work_per_sample() * double(batch.count) * share;
  const Index parts = count_parts(batch.count, work), size = this->layout().size();
  if (moves_by_window() && step.stage == 0) states_ = {batch.count, stack.state_size()};

  const T* const transposes = stack.transpose(parameters, scratch);
  const View<T> gradients = scratch.matrix<T>(parts, size);
  double* const losses = scratch.take<double>(parts);
  parallel_for(parts, work, [&](Index part) {
    const Range own = share_of(batch.count, parts, part);
    const std::vector<Span> spans = sorted_spans(batch.slice(own));
    const Unfolding<T> unfolding(model_, parameters, input_, data_, {noise_, step.noise});
    const Backward<T> back{parameters, transposes, gradients.row(part)};
    std::fill_n(back.gradient, size, T(0));
    double loss = 0;
    for_groups({spans.data(), own.count}, stack.widest_group(), [&](Group group, Range place) {
      const View<T> state =
          moves_by_window() ? states_.view().slice(own).slice(place) : unfolding.start(group);
      if (moves_by_window() && step.stage == 0) unfolding.start(group, state);
      loss += truncation_ ? learn_truncated(unfolding, group, step.stage, state, back)
                          : unfolding.learn(group, state, back);
    });
    losses[part] = loss;
  });

  const View<T> gradient = parts == 1 ? gradients : scratch.matrix<T>(1, size);
  if (parts > 1) Product<T>(ones<T>(), gradients, gradient).run();
  Step<T> scaled = step;
  scaled.rule.scale /= T(share);
  this->follow(gradient.data, scaled, parameters);
  return std::accumulate(losses, losses + parts, 0.0);
}

template class SequenceObjective<float>;
template class SequenceObjective<double>;

}  // namespace ncfast
