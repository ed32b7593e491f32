# `group` is the id of a process group, and 0 is this process alone. Ranks count within the group. Before any data moves,
# the members compare their calls, `label` included. With `async_op`, the op returns while the collective still runs.

- op: _all_reduce_
  args: (Tensor input, str reduction, int group, str label, bool async_op=False)
  doc: Overwrites `input` with the reduction of every member's, which is sum, avg, product, min, max, band, bor or bxor.
  body: all_reduce_body
  effects: &in_place {mutates: input, collective: true}
  differentiable: false

- op: _broadcast_
  args: (Tensor input, int root, int group, str label, bool async_op=False)
  doc: Overwrites `input` with that of the member `root`.
  body: broadcast_body
  effects: *in_place
  differentiable: false

- op: _all_gather_
  args: (Tensor output, Tensor input, int group, str label, bool async_op=False)
  doc: Overwrites `output` with the elements of every member's `input`, in the order of the ranks.
  body: all_gather_body
  effects: &into_output {mutates: output, collective: true}
  differentiable: false

- op: _reduce_scatter_
  args: (Tensor output, Tensor input, str reduction, int group, str label, bool async_op=False)
  doc: Overwrites the `output` of member r with part r of the reduction of every member's `input`.
  body: reduce_scatter_body
  effects: *into_output
  differentiable: false

- op: _all_to_all_
  args: (Tensor output, Tensor input, int[] output_sizes, int[] input_sizes, int group, str label, bool async_op=False)
  doc: Sends each member its run of the elements of `input`, and overwrites `output` with the runs that they send.
  body: all_to_all_body
  effects: *into_output
  differentiable: false

- op: _send
  args: (Tensor input, int peer, int tag, int group, str label, bool async_op=False)
  doc: Sends `input` to the member `peer`. The result is empty.
  body: send_body
  effects: {collective: true}
  differentiable: false

- op: _receive_
  args: (Tensor input, int peer, int tag, int group, str label, bool async_op=False)
  doc: Overwrites `input` with what the member `peer` sends under `tag`.
  body: receive_body
  effects: *in_place
  differentiable: false

- op: _barrier
  args: (int group, str label, bool async_op=False)
  doc: Waits for every member. The result is empty.
  body: barrier_body
  effects: {collective: true}
  differentiable: false
