// What every model has: options, a report, and a file.
#pragma once

#include <functional>
#include <memory>
#include <ncfast/options.hpp>
#include <ncfast/record.hpp>
#include <ncfast/report.hpp>
#include <ncfast/scaling.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ncfast {

/// The base of all models.
///
/// Errors: bad data, options or files throw `std::invalid_argument`, and failed I/O throws
/// `std::system_error`. A fit that throws leaves the model as it was.
/// Threads: any number may call const members of one model at once; other members need the model
/// to themselves. Copies are independent, and cheap.
class Model {
 public:
  virtual ~Model();

  /// The name in model files, which is also the name of the Python class.
  virtual std::string_view kind() const = 0;
  /// The type in which the model computes: float32 or float64.
  virtual Dtype dtype() const = 0;
  /// An independent copy, of the same class.
  virtual std::unique_ptr<Model> clone() const = 0;

  /// The options by name. Throws if one is out of bounds.
  Record settings() const;
  /// Sets the options that `settings` names. Throws on an unknown name or a bad value.
  void configure(const Record& settings);
  /// The part of `options` that every kind of model has.
  virtual CommonOptions& common_options() = 0;
  const CommonOptions& common_options() const { return const_cast<Model*>(this)->common_options(); }
  /// Null unless the fit is iterative.
  virtual IterativeOptions* iterative_options() = 0;

  bool fitted() const { return input_.size() > 0; }
  /// Columns of the raw input; 0 before a fit.
  Index n_features() const { return encoder_ ? encoder_->n_features() : input_.size(); }
  /// Columns of the encoded input, to which weights, centres and prototypes refer.
  Index n_inputs() const { return input_.size(); }
  /// From encoded inputs to the *scaled units* in which the model computes. Valid until the next
  /// fit.
  const Scaling& input_scaling() const { return input_; }
  /// The history and outcome of training. A fit returns the same reference.
  const Report& report() const { return report_; }

  /// The whole model: kind, options and fitted state.
  Record record() const;
  /// The same without the encoder, for a model that shares that of another.
  Record member_record() const;
  /// The contents of a model file.
  std::string to_bytes() const;
  /// Writes a model file. Throws unless the model is fitted. If writing fails, an earlier file at
  /// `path` is left whole.
  void save(const std::string& path) const;

  /// Names of the input columns; may be empty. Saved with the model.
  std::vector<std::string> feature_names;
  /// Anything else to keep in the file.
  Record notes;

 protected:
  Model();
  Model(const Model&);
  Model& operator=(const Model&);
  /// The source is left unfitted, as its state goes too.
  Model(Model&&);
  Model& operator=(Model&&);

  virtual void describe(Fields& fields) = 0;
  virtual void assign(const Model& same_kind) = 0;
  /// The fitted state, apart from the input scaling and the report.
  virtual void write_state(Record& record) const = 0;
  /// The inverse of `write_state`. Checks everything that later code relies on.
  virtual void read_state(const Record& record) = 0;

  /// Checks the options and runs `body` with the model's threads, if `work` (in floating-point
  /// operations) is worth them. Undoes every change if `body` throws.
  void run_fit(double work, const std::function<void()>& body);
  /// Whether `fit` should go on from the fitted state.
  virtual bool warm_starts();
  void require_fitted() const;
  /// Throws unless the model is fitted, with `cols` features.
  void require_features(Index cols) const;

  Scaling input_;  ///< Set by every fit: this is what makes a model fitted.
  Report report_;
  /// Of a model of tables. Members share that of their ensemble, which alone saves it.
  std::shared_ptr<const Encoder> encoder_;

 private:
  /// Entries that go with `encoder_`.
  virtual void write_inputs(Record&) const {}
  virtual void read_inputs(const Record&) {}
  /// Fills a new model of the record's kind and type. `shared` is for a record with no encoder.
  void read(const Record& record, std::shared_ptr<const Encoder> shared);

  friend std::unique_ptr<Model> from_member_record(const Record&, std::shared_ptr<const Encoder>);
  template <class M>
  friend M load(const std::string& path);
  void read_file_of_own_kind(const std::string& path);
};

/// Supplies the members that follow from a model's class and its options.
template <class Self, class Base, class OptionsType>
class WithOptions : public Base {
 public:
  using Options = OptionsType;

  explicit WithOptions(Options initial = {}) : options(std::move(initial)) {}

  /// Checked and used by the next fit. Predictions depend on `n_threads` alone.
  Options options;

  std::string_view kind() const override { return Self::kind_name; }
  std::unique_ptr<Model> clone() const override {
    return std::make_unique<Self>(static_cast<const Self&>(*this));
  }
  using Model::common_options;
  CommonOptions& common_options() override { return options; }
  IterativeOptions* iterative_options() override {
    if constexpr (std::is_base_of_v<IterativeOptions, Options>) return &options;
    return nullptr;
  }

 protected:
  void describe(Fields& fields) override { options.describe(fields); }
  void assign(const Model& same_kind) override {
    static_cast<Self&>(*this) = static_cast<const Self&>(same_kind);
  }
};

/// An unfitted model with default options. Throws on an unknown kind.
std::unique_ptr<Model> make_model(std::string_view kind, Dtype dtype);
/// The inverses of `Model::record` and `Model::to_bytes`. They throw on damaged contents.
std::unique_ptr<Model> from_record(const Record& record);
std::unique_ptr<Model> from_bytes(std::string_view bytes);
/// The inverse of `Model::member_record`.
std::unique_ptr<Model> from_member_record(const Record& record,
                                          std::shared_ptr<const Encoder> shared);

/// Reads a model of any kind. Runs no code from the file.
std::unique_ptr<Model> load(const std::string& path);

/// Reads a model of a known class, as in `load<MlpRegressor<float>>(path)`.
/// Throws if the file holds another kind or scalar type. Unlike the `load` above, it does not make
/// a program link every kind of model.
template <class M>
M load(const std::string& path) {
  M model;
  static_cast<Model&>(model).read_file_of_own_kind(path);
  return model;
}

/// Sets a function that long calls run about 25 times a second, on the calling thread. It stops
/// the call by throwing. Set it before any model is in use.
void set_interrupt_check(void (*check)());

}  // namespace ncfast
