"""What tests and benchmarks share: real servers, small challenges, probers and slow reference loops."""
