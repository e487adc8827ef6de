// Every kind of model, by the name that files and Python know it by.
#include <map>
#include <mutex>
#include <ncfast/ncfast.hpp>

#include "base/errors.hpp"

namespace ncfast {
namespace {

struct Entry {
  std::string_view kind;
  std::unique_ptr<Model> (*make)(Dtype);
};

template <template <class> class Kind>
constexpr Entry entry() {
  return {Kind<float>::kind_name, [](Dtype dtype) -> std::unique_ptr<Model> {
            if (dtype == Dtype::float32) return std::make_unique<Kind<float>>();
            return std::make_unique<Kind<double>>();
          }};
}

constexpr Entry catalogue[] = {
    // Single layers
    entry<ThresholdNetwork>(),
    entry<Perceptron>(),
    entry<SingleLayerRegressor>(),
    entry<HebbianNetwork>(),
    entry<FisherDiscriminant>(),
    entry<KernelFisherDiscriminant>(),

    // Multilayer perceptrons
    entry<MlpClassifier>(),
    entry<MlpRegressor>(),
    entry<Autoencoder>(),

    // Sequences
    entry<RnnClassifier>(),
    entry<RnnRegressor>(),
    entry<TdnnClassifier>(),
    entry<TdnnRegressor>(),
    entry<Narx>(),

    // Radial basis functions
    entry<RbfClassifier>(),
    entry<RbfRegressor>(),

    // Prototypes
    entry<KMeans>(),
    entry<Som>(),
    entry<SomClassifier>(),
    entry<SomRegressor>(),
    entry<LvqClassifier>(),

    // Mixtures
    entry<GaussianMixture>(),
    entry<GaussianMixtureClassifier>(),

    // Committee machines
    entry<CommitteeClassifier>(),
    entry<CommitteeRegressor>(),
    entry<BoostingClassifier>(),
    entry<BoostingRegressor>(),
    entry<MixtureOfExpertsClassifier>(),
    entry<MixtureOfExpertsRegressor>(),
};

const Entry* built_in(std::string_view kind) {
  for (const Entry& candidate : catalogue)
    if (candidate.kind == kind) return &candidate;
  return nullptr;
}

struct OwnKinds {
  std::mutex lock;
  std::map<std::pair<std::string, Dtype>, std::unique_ptr<Model> (*)()> makers;
};

// Never destroyed, so that the destructor of a global may still load a model.
OwnKinds& own_kinds() {
  static OwnKinds& kinds = *new OwnKinds;
  return kinds;
}

}  // namespace

void register_kind(std::string_view kind, Dtype dtype, std::unique_ptr<Model> (*make)()) {
  require(!built_in(kind), "'", kind,
          "' is the kind of a built-in model; choose another kind_name");
  const std::lock_guard<std::mutex> guard(own_kinds().lock);
  const auto known = own_kinds().makers.emplace(std::pair(std::string(kind), dtype), make).first;
  require(known->second == make, "another class is registered as '", kind, "'");
}

std::unique_ptr<Model> make_model(std::string_view kind, Dtype dtype) {
  require(dtype == Dtype::float32 || dtype == Dtype::float64,
          "models compute in float32 or float64");
  if (const Entry* found = built_in(kind)) return found->make(dtype);
  std::unique_lock<std::mutex> guard(own_kinds().lock);
  const auto found = own_kinds().makers.find({std::string(kind), dtype});
  require(found != own_kinds().makers.end(), "unknown kind of model '", kind,
          "'; a newer ncfast may know it, and a C++ class of your own needs register_model");
  const auto make = found->second;
  guard.unlock();  // Its constructor may make other models.
  return make();
}

}  // namespace ncfast
