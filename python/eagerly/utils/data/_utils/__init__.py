"""The parts of a loader. The folder has PyTorch's name, since programs import `collate` and `worker` from it."""
