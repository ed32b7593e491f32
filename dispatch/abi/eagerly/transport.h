/* How the processes of a job reach one another. The plug-in that gives the host its collectives also exports this
 * table, as `eg_transport`. Unlike backend.h it is not stable: that plug-in is built together with the core.
 *
 * Ranks here are those of the whole job. Errors and threads are as in backend.h. Once a wait has failed, so does every
 * later call, since messages may still be on their way to memory that is gone. */
#ifndef EAGERLY_TRANSPORT_H
#define EAGERLY_TRANSPORT_H

#include "eagerly/backend.h"

/* NOLINTBEGIN(modernize-*): this header is C. */

/* Further reductions that its collectives take. */
enum { EG_REDUCE_AVERAGE = 64, EG_REDUCE_AND = 65, EG_REDUCE_OR = 66, EG_REDUCE_XOR = 67 };

/* What goes to one other rank, and what comes from it. */
typedef struct eg_parcel {
  int32_t rank;
  const void* sent;
  size_t sent_bytes;
  void* received;
  size_t received_bytes;
} eg_parcel;

typedef struct eg_patience {
  int32_t is_background; /* other threads of this process have work for the processor */
  void* closure;
  /* Asked many times a second during a long wait, which fails if it returns 0. */
  int32_t (*keeps_waiting)(void* closure, const int32_t* awaited_ranks, int32_t count, double seconds);
} eg_patience;

typedef struct eg_transport_table {
  /* Meets the other ranks, once. If they do not all come in time, it ends the process. */
  eg_status (*start)(double timeout, int32_t* rank, int32_t* size);
  /* Equal for the ranks that share a host. */
  int32_t (*host_of)(int32_t rank);
  /* For the calling thread's waits, those of collectives included. NULL waits for ever. */
  void (*set_patience)(const eg_patience* patience);
  /* Messages between two ranks on one channel arrive in order. Both must expect the same sizes. */
  eg_status (*exchange)(int32_t channel, const eg_parcel* parcels, int32_t count);
  /* Sends an empty message, without waiting. */
  void (*notify)(int32_t channel, int32_t rank);
  int32_t (*has_message)(int32_t channel, int32_t rank);
  /* After a success, it waits until every rank has finished. Otherwise the launcher is left to end the job. */
  void (*finish)(int32_t has_succeeded);
} eg_transport_table;

/* NOLINTEND(modernize-*) */

#endif
