"""The engines of causalwire, and the service that runs them."""
