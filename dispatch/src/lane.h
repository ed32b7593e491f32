// Tasks that run one at a time, in the order in which they came.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace eagerly {

// Lets the embedding's other threads run for a scope, in which the user can still stop this one.
class Interruptible {
 public:
  Interruptible();
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

  bool is_interrupted();
  // Raises what `is_interrupted` has found.
  void pass_on() const;

 private:
  void* token_ = nullptr;
  std::exception_ptr interruption_;
};

class Lane : public std::enable_shared_from_this<Lane> {
 public:
  // It must last until it is done.
  struct Task {
    // Runs with the embedding unlocked. `caller` is null on the lane's own thread.
    std::function<void(Interruptible* caller)> run;
    std::exception_ptr failure;
    bool is_done = false;
  };

  // Takes a place in the queue. With `in_background`, a thread of the lane's own gets to it unless a wait does first.
  void add(Task& task, bool in_background);
  // Runs what comes up to the task, unless another thread is at it. Returns false if the time ran out.
  bool wait(const Task& task, double seconds);
  bool is_done(const Task& task);
  // For the end of the process, when there is no embedding to unlock. It does not wait for a caller's thread, which by
  // then is a daemon that may never go on.
  void drain();

 private:
  void run_first(std::unique_lock<std::mutex>& lock, Interruptible* caller);
  void wake_thread();
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_advanced_;
  std::deque<Task*> queue_;
  std::thread::id runner_;
  bool has_thread_ = false;
  bool is_run_by_caller_ = false;
};

}  // namespace eagerly
