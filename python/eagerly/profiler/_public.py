"""The names of `eagerly.profiler`."""

from eagerly.profiler._events import EventList, FunctionEvent, FunctionEventAvg
from eagerly.profiler._ranges import record_function
from eagerly.profiler._schedule import ProfilerAction, schedule
from eagerly.profiler.profiler import ProfilerActivity, profile, supported_activities, tensorboard_trace_handler

__all__ = [
    "EventList",
    "FunctionEvent",
    "FunctionEventAvg",
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]
