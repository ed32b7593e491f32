// What the plug-in exports: the host's collectives, and the transport.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <memory>
#include <span>
#include <stdexcept>

#include "collectives.h"
#include "messages.h"

namespace eagerly::mpi {
namespace {

const eg_host* host = nullptr;
bool owns_mpi = false;  // or the program started it, through another library

template <typename Action>
eg_status reporting(eg_context* context, const Action& action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    return host->fail(context, EG_ERROR, error.what());
  }
}

void initialize_mpi() {
  int is_initialized = 0;
  int level = 0;
  MPI_Initialized(&is_initialized);
  owns_mpi = is_initialized == 0;
  check(owns_mpi ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) : MPI_Query_thread(&level));
  if (level < MPI_THREAD_SERIALIZED) throw std::runtime_error("MPI was started without support for threads");
}

void meet(Job& state) {
  initialize_mpi();
  for (MPI_Comm* communicator : {&state.channels, &state.tensors}) {
    check(MPI_Comm_dup(MPI_COMM_WORLD, communicator));
    MPI_Comm_set_errhandler(*communicator, MPI_ERRORS_RETURN);
  }
  int size = 0;
  int is_known = 0;
  int* largest_tag = nullptr;
  MPI_Comm_rank(state.channels, &state.rank);
  MPI_Comm_size(state.channels, &size);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&largest_tag), &is_known);
  state.largest_tag = *largest_tag;

  // A host goes by its first rank.
  MPI_Comm neighbours = MPI_COMM_NULL;
  int32_t first = state.rank;
  check(MPI_Comm_split_type(state.channels, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours));
  check(MPI_Bcast(&first, 1, MPI_INT32_T, 0, neighbours));
  MPI_Comm_free(&neighbours);
  state.hosts.resize(size);
  check(MPI_Allgather(&first, 1, MPI_INT32_T, state.hosts.data(), 1, MPI_INT32_T, state.channels));
  state.is_usable = true;
}

eg_status start(double timeout, int32_t* rank, int32_t* size) {
  return reporting(nullptr, [&] {
    std::future<void> watchdog;
    std::promise<void> meeting;  // its end releases the watchdog
    watchdog = std::async(std::launch::async, [timeout, over = meeting.get_future()] {
      if (over.wait_for(std::chrono::duration<double>(timeout)) != std::future_status::timeout) return;
      std::fprintf(stderr, "eagerly: not every rank called init_process_group within the timeout of %g s\n", timeout);
      std::_Exit(1);
    });
    const std::scoped_lock lock(job().mutex);
    meet(job());
    *rank = job().rank;
    *size = static_cast<int32_t>(job().hosts.size());
    return EG_OK;
  });
}

int32_t host_of(int32_t rank) { return job().hosts[rank]; }

eg_status exchange(int32_t channel, const eg_parcel* parcels, int32_t count) {
  return reporting(nullptr, [&] {
    Messages messages(job().channels);
    for (const eg_parcel& parcel : std::span(parcels, count)) {
      messages.receive(parcel.rank, channel, parcel.received, parcel.received_bytes);
      messages.send(parcel.rank, channel, parcel.sent, parcel.sent_bytes);
    }
    messages.wait();
    return EG_OK;
  });
}

void notify(int32_t channel, int32_t rank) {
  const std::scoped_lock lock(job().mutex);
  MPI_Request request = MPI_REQUEST_NULL;
  if (job().is_usable && MPI_Isend(nullptr, 0, MPI_BYTE, rank, channel, job().channels, &request) == MPI_SUCCESS) {
    MPI_Request_free(&request);
  }
}

int32_t has_message(int32_t channel, int32_t rank) {
  const std::scoped_lock lock(job().mutex);
  int is_there = 0;
  if (job().is_usable) MPI_Iprobe(rank, channel, job().channels, &is_there, MPI_STATUS_IGNORE);
  return is_there;
}

void finish(int32_t has_succeeded) {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  // MPI_Finalize would keep a core busy until the last rank came.
  const auto wait_for_all = [] {
    Messages messages(job().channels);
    messages.barrier();
    messages.wait();
    return EG_OK;
  };
  const bool is_orderly = has_succeeded != 0 && is_finalized == 0 && reporting(nullptr, wait_for_all) == EG_OK;
  const std::scoped_lock lock(job().mutex);
  job().is_usable = false;
  if (is_orderly && owns_mpi) MPI_Finalize();
}

eg_status join(void* /*data*/, int32_t /*index*/, const eg_membership* membership, void** handle) {
  return reporting(nullptr, [&] {
    static std::atomic<int32_t> next_tag = 0;
    auto group = std::make_unique<Group>();
    group->members.resize(membership->size);
    group->own = membership->rank;
    const Member own{job().rank, next_tag++};
    const eg_status status = membership->exchange(membership->closure, &own, group->members.data(), sizeof(own));
    if (status == EG_OK) *handle = group.release();
    return status;
  });
}

eg_status run_collective(eg_context* context, void* handle, const eg_collective* call) {
  return reporting(context,
                   [&] { return run(*static_cast<Group*>(handle), context->dtype, *call) ? EG_OK : EG_DECLINED; });
}

eg_status init(const eg_host* services) {
  host = services;
  const auto leave = [](void* /*data*/, void* handle) { delete static_cast<Group*>(handle); };
  const eg_collectives table{sizeof(eg_collectives), nullptr, join, leave, run_collective};
  return host->register_collectives(host->find_device("cpu"), &table);
}

}  // namespace

EG_PLUGIN(init);
EG_EXPORT const eg_transport_table eg_transport = {
    .start = start,
    .host_of = host_of,
    .set_patience = set_patience,
    .exchange = exchange,
    .notify = notify,
    .has_message = has_message,
    .finish = finish,
};

}  // namespace eagerly::mpi
