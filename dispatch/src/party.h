// Members whose calls run in one order: all of a group, or a sender and its receiver.
#pragma once

#include "eagerly/dispatch/group.h"
#include "meeting.h"

namespace eagerly {

class Party {
 public:
  explicit Party(Venue venue) : venue_(std::move(venue)) {}

  // The call is checked, and its peer counts within the party.
  std::shared_ptr<Work> run(const Collective& call, double timeout, bool in_background);
  void wait_for_all();
  bool is_idle() { return unfinished().empty(); }
  // For the end of the process. Returns the message of a failure that nobody has heard of, if there is one.
  std::string drain();

 private:
  class Transfer;

  std::shared_ptr<Transfer> start(const Collective& call, Device device, double timeout, bool in_background);
  std::vector<std::shared_ptr<Transfer>> unfinished();
  void finish_earlier(const Collective& call, bool is_staged);
  const Group& group_on(Device device, Meeting& meeting);

  Venue venue_;
  std::shared_ptr<Lane> lane_ = std::make_shared<Lane>();
  std::map<uint8_t, Group> groups_;  // by kind of device; only the running task touches them
  std::mutex mutex_;
  std::vector<std::shared_ptr<Transfer>> transfers_;
};

}  // namespace eagerly
