#include "messages.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

namespace eagerly::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Each piece that arrives shows the waiting thread that it should stay awake.
constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kMostPieces = 1024;
constexpr auto kQuestionInterval = 25ms;

thread_local const eg_patience* current_patience = nullptr;

// MPI has to be polled. A peer that is late may need this very core, so the polls soon grow further apart.
void pause_after(Clock::duration idle) {
  const bool is_background = current_patience != nullptr && current_patience->is_background != 0;
  if (idle < (is_background ? 200us : 2000us)) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<Clock::duration>(idle / 32, 2ms));
}

}  // namespace

Job& job() {
  static auto* const only = new Job;
  return *only;
}

std::unique_lock<std::mutex> enter() {
  std::unique_lock lock(job().mutex);
  if (!job().is_usable) throw std::runtime_error("this rank lost touch with the others when an earlier wait failed");
  return lock;
}

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw std::runtime_error(std::string(text.data(), length));
}

void set_patience(const eg_patience* patience) { current_patience = patience; }

Messages::~Messages() {
  if (requests_.empty()) return;
  const std::scoped_lock lock(job().mutex);
  job().is_usable = false;
}

template <typename Start>
void Messages::start_pieces(int32_t rank, int32_t tag, size_t bytes, const Start& start) {
  const auto lock = enter();
  if (tag > job().largest_tag) throw std::runtime_error("there are more groups than this MPI has tags for");
  const size_t piece = std::clamp(bytes / kMostPieces, kPieceBytes, size_t{1} << 30);
  for (size_t at = 0; at < bytes; at += piece) {
    ranks_.push_back(rank);
    check(start(at, static_cast<int>(std::min(piece, bytes - at)), &requests_.emplace_back()));
  }
}

void Messages::send(int32_t rank, int32_t tag, const void* memory, size_t bytes) {
  start_pieces(rank, tag, bytes, [&](size_t at, int count, MPI_Request* request) {
    return MPI_Isend(static_cast<const char*>(memory) + at, count, MPI_BYTE, rank, tag, communicator_, request);
  });
}

void Messages::receive(int32_t rank, int32_t tag, void* memory, size_t bytes) {
  start_pieces(rank, tag, bytes, [&](size_t at, int count, MPI_Request* request) {
    return MPI_Irecv(static_cast<char*>(memory) + at, count, MPI_BYTE, rank, tag, communicator_, request);
  });
}

void Messages::barrier() {
  const auto lock = enter();
  ranks_.push_back(job().rank);
  check(MPI_Ibarrier(communicator_, &requests_.emplace_back()));
}

// Forgets the messages that are done, and returns whether there were any.
bool Messages::make_progress() {
  finished_.resize(requests_.size());
  int count = 0;
  const auto lock = enter();
  check(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, finished_.data(),
                     MPI_STATUSES_IGNORE));
  if (count == 0) return false;
  size_t kept = 0;
  for (size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i] == MPI_REQUEST_NULL) continue;
    requests_[kept] = requests_[i];
    ranks_[kept++] = ranks_[i];
  }
  requests_.resize(kept);
  ranks_.resize(kept);
  return true;
}

void Messages::wait() {
  auto idle_since = Clock::now();
  auto asked = idle_since;
  while (!requests_.empty()) {
    // A test drives MPI after it has looked, so only a second one sees what the first brought in.
    const bool has_advanced = make_progress() || make_progress();  // NOLINT(misc-redundant-expression)
    const auto now = Clock::now();
    if (has_advanced) {
      idle_since = now;
    } else if (current_patience == nullptr || now - asked < kQuestionInterval) {
      pause_after(now - idle_since);
    } else {
      asked = now;
      const double seconds = std::chrono::duration<double>(now - idle_since).count();
      const eg_patience& patience = *current_patience;
      if (patience.keeps_waiting(patience.closure, ranks_.data(), static_cast<int32_t>(ranks_.size()), seconds) == 0) {
        throw std::runtime_error("the wait was given up");
      }
    }
  }
}

}  // namespace eagerly::mpi
