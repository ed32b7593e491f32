"""Turns op specs into C++, bindings, stubs and a reference page."""
