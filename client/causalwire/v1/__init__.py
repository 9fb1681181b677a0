"""Generated stubs of the `causalwire.v1` contract."""
