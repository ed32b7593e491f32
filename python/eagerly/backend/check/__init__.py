"""`eagerly backend check`: compares a device with the CPU."""
