// The collectives, made of messages between two ranks. MPI's own cannot reduce 16-bit floats in float, promise no order
// of summation, and take temporaries as large as the message.
#pragma once

#include <vector>

#include "eagerly/transport.h"

namespace eagerly::mpi {

struct Member {
  int32_t rank;  // in the job
  int32_t tag;   // of this group's messages to it
};

struct Group {
  std::vector<Member> members;
  size_t own = 0;
  std::vector<std::byte> scratch;
};

// Returns false if it does not support the call. The smaller tensor of a gather or a scatter may be this member's own
// part of the larger.
bool run(Group& group, eg_dtype dtype, const eg_collective& call);

}  // namespace eagerly::mpi
