"""The calls that the specs' samples stand for. `backend check` and the tests run them."""
