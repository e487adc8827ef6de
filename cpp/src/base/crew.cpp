#include "base/crew.hpp"

#include <chrono>
#include <system_error>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ncfast {
namespace {

// OpenMP ends the process if it cannot make a thread, so they are tried first, with a few to spare.
// At a limit, half of the room is left to the rest of the program.
[[maybe_unused]] int obtainable_threads(int wanted) {
  std::promise<void> all_tried;
  const std::shared_future<void> release = all_tried.get_future().share();
  std::vector<std::thread> trials;
  try {
    trials.reserve(wanted + 2);
    while (int(trials.size()) < wanted + 2) trials.emplace_back([&] { release.wait(); });
  } catch (const std::exception&) {
    wanted = int(trials.size()) / 2;
  }
  all_tried.set_value();
  for (std::thread& trial : trials) trial.join();
  return wanted;
}

}  // namespace

Crew::Crew(int size, Work& work) : size_(size), work_(work) {
  try {
    host_ = std::thread([this] { host(); });
  } catch (const std::system_error&) {  // The caller does all the tasks.
  }
}

Crew::~Crew() {
  closing_.set_value();
  if (host_.joinable()) host_.join();
}

bool Crew::renew() {
  State expected = State::idle;
  return state_.compare_exchange_strong(expected, State::busy);
}

void Crew::host() {
#ifdef _OPENMP
#pragma omp parallel num_threads(1 + obtainable_threads(size_ - 1))
  if (const int self = omp_get_thread_num(); self == 0)
    keep_open();
  else
    work_.help(self);
#endif
}

// Every period that passes without a booking takes the state one step towards `closed`.
void Crew::keep_open() {
  constexpr std::chrono::milliseconds period(200);
  while (state_ != State::closed && closed_.wait_for(period) == std::future_status::timeout) {
    State seen = state_;
    state_.compare_exchange_strong(seen, seen == State::busy ? State::idle : State::closed);
  }
  work_.dismiss();
}

}  // namespace ncfast
