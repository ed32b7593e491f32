#include "parallel.h"

#include <omp.h>

#include <algorithm>

namespace eagerly::cpu {

void run_on_threads(const eg_host& host, int64_t count, int64_t useful_threads, RangeFunction run,
                    const void* closure) {
  const int32_t threads = host.thread_count();
  if (threads == 1) return run(closure, 0, count);
    // The team keeps its size even if some of it idles, because libgomp ends the threads that a smaller team leaves
    // out.
#pragma omp parallel num_threads(threads)
  {
    const int64_t workers = std::min({useful_threads, count, int64_t{omp_get_num_threads()}});
    const int64_t worker = omp_get_thread_num();
    if (worker < workers) run(closure, count * worker / workers, count * (worker + 1) / workers);
  }
}

}  // namespace eagerly::cpu
