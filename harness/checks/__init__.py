"""The checks that users call. Each returns a result object and reports it to the running test."""
