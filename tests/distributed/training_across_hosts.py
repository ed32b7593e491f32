"""Trains on a share of the batch in each of several ways, and compares with one process on the whole batch."""

import json
import socket
import sys
from pathlib import Path

import eagerly
from eagerly import distributed as dist
from eagerly import nn


def trained(rows, way):
    eagerly.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 1024), nn.Tanh(), nn.Linear(1024, 1))
    optimizer = eagerly.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    inputs, targets = eagerly.randn(12, 64), eagerly.randn(12, 1)
    if way.isdigit():
        model, optimizer = eagerly.zero.shard(model, optimizer, stage=int(way))
    for _ in range(5):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs[rows]), targets[rows]).backward()
        for parameter in model.parameters() if way == "all_reduce" else ():
            dist.all_reduce(parameter.grad, dist.ReduceOp.AVG)
        optimizer.step()
    with eagerly.no_grad():
        return model(inputs)


def bytes_received():
    rows = [line.split() for line in Path("/proc/net/dev").read_text().splitlines()]
    return sum(int(row[1]) for row in rows if row[0] in ("near:", "far:"))


dist.init_process_group()
rank, size = dist.get_rank(), dist.get_world_size()
expected = trained(slice(None), "alone")
errors = {way: (trained(slice(rank, None, size), way) - expected).abs().max().item() for way in sys.argv[1:]}
neighbours = dist.new_group([0, 1])
spans = [dist.group.WORLD.spans_hosts, rank < 2 and neighbours.spans_hosts]
reports = [None] * size
dist.all_gather_object(
    reports, {"host": socket.gethostname(), "errors": errors, "spans": spans, "bytes": bytes_received()}
)
if rank == 0:
    print(json.dumps(reports))
