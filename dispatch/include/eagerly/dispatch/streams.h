// Ordering the work of asynchronous devices. On any other device all work is done at once, and these do nothing.
#pragma once

#include <chrono>
#include <vector>

#include "eagerly/dispatch/device.h"

namespace eagerly {

struct Stream {
  bool operator==(const Stream&) const = default;

  Device device;
  int32_t id = 0;  // 0 is the default stream
  void* handle = nullptr;
};

// Marks the work that is in a stream when it is made.
class Event {
 public:
  explicit Event(Stream stream, bool is_timed = false);
  Event(Event&& other) noexcept;
  Event& operator=(Event&& other) noexcept;
  ~Event();

  Stream stream() const { return stream_; }
  Device device() const { return stream_.device; }
  bool has_happened() const;
  void synchronize() const;
  // Holds back the stream's later work until this has happened.
  void block(Stream stream) const;
  // Waits for both events, which must be timed and of one device.
  double milliseconds_until(const Event& end) const;

 private:
  Stream stream_;
  bool is_owner_ = false;  // of a handle, which only a device with streams gives
  void* handle_ = nullptr;
  std::chrono::steady_clock::time_point time_;
};

// One of a fixed number for each priority, in turn. A device without streams gives its default under a new id.
Stream new_stream(Device device, int32_t priority = 0);
// Each thread has its own choice.
Stream current_stream(Device device);
void set_current_stream(Stream stream);

void synchronize(Stream stream);
// Waits for all of the device's streams.
void synchronize(Device device);
// For destructors. A failure is raised by the device's next wait instead.
void synchronize_quietly(Device device) noexcept;
// Keeps the exception that is being handled for the device's next wait.
void defer_failure(Device device) noexcept;

// An event in each of the device's streams.
std::vector<Event> mark_streams(Device device);
// Makes the current stream of one device, or of each, wait for the work in its others.
void join_streams(Device device);
void join_streams();

}  // namespace eagerly
