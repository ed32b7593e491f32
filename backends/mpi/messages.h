// Messages between two ranks. No call blocks inside MPI, so one lock serves all threads, and any wait can be given up.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <mutex>
#include <vector>

#include "eagerly/transport.h"

namespace eagerly::mpi {

struct Job {
  std::mutex mutex;  // held for each call of MPI
  bool is_usable = false;
  int32_t rank = 0;
  int32_t largest_tag = 0;
  MPI_Comm channels = MPI_COMM_NULL;  // for the transport
  MPI_Comm tensors = MPI_COMM_NULL;   // for the collectives
  std::vector<int32_t> hosts;         // by rank
};
Job& job();

// Locks the job, and throws if it is over.
std::unique_lock<std::mutex> enter();
void check(int code);
void set_patience(const eg_patience* patience);

// Their buffers must last until `wait` returns. If that is not reached, the job is over.
class Messages {
 public:
  explicit Messages(MPI_Comm communicator) : communicator_(communicator) {}
  ~Messages();
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;

  // Sizes may exceed MPI's counts. Nothing is sent for no bytes.
  void send(int32_t rank, int32_t tag, const void* memory, size_t bytes);
  void receive(int32_t rank, int32_t tag, void* memory, size_t bytes);
  void barrier();
  void wait();

 private:
  template <typename Start>
  void start_pieces(int32_t rank, int32_t tag, size_t bytes, const Start& start);
  bool make_progress();

  MPI_Comm communicator_;
  std::vector<MPI_Request> requests_;
  std::vector<int32_t> ranks_;
  std::vector<int> finished_;
};

}  // namespace eagerly::mpi
