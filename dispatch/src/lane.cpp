#include "lane.h"

#include <chrono>
#include <cmath>

#include "eagerly/dispatch/embedding.h"
#include "eagerly/dispatch/error.h"

namespace eagerly {

using namespace std::chrono_literals;

Interruptible::Interruptible() {
  if (embedding.unlock != nullptr) token_ = embedding.unlock();
}

Interruptible::~Interruptible() {
  if (embedding.relock != nullptr) embedding.relock(token_);
}

bool Interruptible::is_interrupted() {
  if (embedding.check_interrupt == nullptr || embedding.relock == nullptr) return false;
  embedding.relock(token_);
  try {
    embedding.check_interrupt();
  } catch (const std::exception&) {
    interruption_ = std::current_exception();
  }
  token_ = embedding.unlock();
  return interruption_ != nullptr;
}

void Interruptible::pass_on() const {
  if (interruption_) std::rethrow_exception(interruption_);
}

void Lane::add(Task& task, bool in_background) {
  const std::scoped_lock lock(mutex_);
  require(runner_ != std::this_thread::get_id(), "a signal handler cannot use a group that it has interrupted");
  queue_.push_back(&task);
  if (in_background) wake_thread();
}

bool Lane::wait(const Task& task, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  Interruptible caller;
  std::unique_lock lock(mutex_);
  while (!task.is_done) {
    const double left = seconds - std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (left <= 0) return false;
    if (runner_ == std::thread::id() && std::isinf(seconds)) {
      run_first(lock, &caller);
    } else if (has_advanced_.wait_for(lock, std::min(left, 0.025) * 1s) == std::cv_status::timeout) {
      wake_thread();  // in case this one leaves now
      lock.unlock();
      caller.is_interrupted();
      lock.lock();
    }
    caller.pass_on();
  }
  return true;
}

bool Lane::is_done(const Task& task) {
  const std::scoped_lock lock(mutex_);
  return task.is_done;
}

void Lane::drain() {
  std::unique_lock lock(mutex_);
  if (!queue_.empty()) wake_thread();
  has_advanced_.wait(lock, [&] { return is_run_by_caller_ || (queue_.empty() && runner_ == std::thread::id()); });
}

void Lane::run_first(std::unique_lock<std::mutex>& lock, Interruptible* caller) {
  Task& task = *queue_.front();
  queue_.pop_front();
  runner_ = std::this_thread::get_id();
  is_run_by_caller_ = caller != nullptr;
  if (is_run_by_caller_) has_advanced_.notify_all();
  lock.unlock();
  try {
    task.run(caller);
  } catch (const std::exception&) {
    task.failure = std::current_exception();
  }
  lock.lock();
  task.is_done = true;
  runner_ = {};
  is_run_by_caller_ = false;
  has_advanced_.notify_all();
  if (!queue_.empty()) has_work_.notify_one();
}

void Lane::wake_thread() {
  if (has_thread_) return has_work_.notify_one();
  std::thread([self = shared_from_this()] { self->serve(); }).detach();
  has_thread_ = true;
}

// The thread leaves a lane that is not in use, since there is one for each peer and tag.
void Lane::serve() {
  std::unique_lock lock(mutex_);
  const auto can_run = [&] { return !queue_.empty() && runner_ == std::thread::id(); };
  while (has_work_.wait_for(lock, 2s, can_run) || !queue_.empty()) {
    if (can_run()) run_first(lock, nullptr);
  }
  has_thread_ = false;
}

}  // namespace eagerly
