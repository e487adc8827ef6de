#include "train/parameters.hpp"

#include <sys/mman.h>

#include <limits>

#include "base/errors.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

Record checkpoint_record(const Checkpoint& checkpoint) {
  Record record;
  record.set_number("scalar", checkpoint.scalar);
  for (Index i = 0; i < length(checkpoint.vectors); ++i)
    record.set_vector(join("vector_", i), checkpoint.vectors[i]);
  if (!checkpoint.rounding.empty()) record.set_vector("rounding", checkpoint.rounding);
  record.set_number("alpha_change", checkpoint.alpha_change);
  return record;
}

Checkpoint read_checkpoint(const Record& record, Index count) {
  Checkpoint checkpoint{record.number("scalar"), {}, {}, record.number("alpha_change")};
  for (Index i = 0; record.has(join("vector_", i)); ++i)
    checkpoint.vectors.push_back(record.vector<double>(join("vector_", i), count));
  if (record.has("rounding")) checkpoint.rounding = record.vector<double>("rounding", count);
  return checkpoint;
}

}  // namespace

template <class T>
Parameters<T>::Parameters(Layout<T> shapes, std::optional<std::int64_t> random_state)
    : layout(std::move(shapes)) {
  random = Random::from_seed(random_state);
  split_seed = random.bits();
  // The parameters and two moments, and copies of them to go back to. Counted in double, as the
  // integer sizes of an absurd model may have wrapped.
  double bytes = 0;
  for (const Segment& segment : layout.segments())
    bytes += 9.0 * sizeof(T) * double(segment.rows) * double(segment.stride);
  require_memory(bytes, "training this model", "use fewer or smaller layers");
  values.resize(layout.size());
}

// Lazy steps jump about in a large vector, where small pages would miss the TLB at every row.
template <class T>
void Parameters<T>::keep_moments(Index count) {
  const Index size = (1 + count) * layout.size();
  values.reserve(size);
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t page = 2 << 20;
  const auto first = (reinterpret_cast<std::uintptr_t>(data()) + page - 1) / page * page;
  const auto last = reinterpret_cast<std::uintptr_t>(data() + size) / page * page;
  if (last > first + page) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
  values.resize(size);
}

template <class T>
void Parameters<T>::reset_moments() {
  values.resize(layout.size());
  steps = 0;
  checkpoint = nullptr;
}

template <class T>
void Parameters<T>::write(Record& record) const {
  for (Index i = 0; i < length(layout.names()); ++i)
    record.set_array(layout.names()[i], (*this)[layout.segments()[i]]);

  Array<T> moments(layout.size() == 0 ? 0 : length(values) / layout.size() - 1, layout.count());
  for (Index i = 0; i < moments.rows(); ++i)
    layout.pack(data() + (i + 1) * layout.size(), moments.view().row(i));
  Record training;
  training.set_array("moments", moments.view());
  training.set_text("solver", name_of(choices.solver, solver_names));
  training.set_number("alpha", choices.alpha);
  training.set_integer("batch_size", choices.batch_size);
  training.set_number("learning_rate_init", choices.learning_rate_init);
  training.set_number("effective_parameters", choices.effective_parameters);
  training.set_vector("random", std::vector<std::uint64_t>{random.state(), split_seed});
  training.set_integer("steps", steps);
  training.set_number("samples_seen", samples_seen);
  training.set_number("rate_factor", rate_factor);
  training.set_number("untrained_loss", untrained_loss);
  if (!validation_scores.empty())
    training.set_vector("validation_scores", validation_scores.values());
  if (checkpoint) training.set_child("checkpoint", checkpoint_record(*checkpoint));
  record.set_child("training", std::move(training));
}

template <class T>
Parameters<T> Parameters<T>::read(const Record& record, Layout<T> shapes) {
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max() / 2;
  std::vector<Array<T>> matrices;  // Read first: their shapes vouch for the layout's size.
  for (Index i = 0; i < length(shapes.names()); ++i) {
    const Segment& segment = shapes.segments()[i];
    matrices.push_back(record.array<T>(shapes.names()[i], {segment.rows, segment.cols}));
  }
  const Record& training = record.child("training");
  const Array<T> moments = training.array<T>("moments", {Record::any, shapes.count()});
  require(moments.rows() <= 2, "'moments' must have at most two rows");

  Parameters p;
  p.layout = std::move(shapes);
  p.values.resize((1 + moments.rows()) * p.layout.size());
  for (Index i = 0; i < length(matrices); ++i) copy(matrices[i].view(), p[p.layout.segments()[i]]);
  for (Index i = 0; i < moments.rows(); ++i)
    p.layout.unpack(moments.view().row(i), p.data() + (i + 1) * p.layout.size());
  p.choices = {Solver(read_choice(training, "solver", solver_names)), training.number("alpha"),
               Index(training.integer("batch_size", 0, huge)),
               training.number("learning_rate_init"), training.number("effective_parameters")};
  const std::vector<std::uint64_t> seeds = training.vector<std::uint64_t>("random", 2);
  p.random = Random(seeds[0]);
  p.split_seed = seeds[1];
  p.steps = training.integer("steps", 0, huge);
  p.samples_seen = training.number("samples_seen");
  p.rate_factor = training.number("rate_factor");
  p.untrained_loss = training.number("untrained_loss");
  if (training.has("validation_scores"))
    p.validation_scores = Curve(training.vector<double>("validation_scores"));
  if (training.has("checkpoint"))
    p.checkpoint = std::make_shared<const Checkpoint>(
        read_checkpoint(training.child("checkpoint"), p.layout.count()));
  return p;
}

template struct Parameters<float>;
template struct Parameters<double>;

}  // namespace ncfast
