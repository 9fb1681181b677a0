"""`causalwire serve`."""

from typing import Any

from causalwire.cli.flags import flags_of, given_values, with_flags
from causalwire.options import build
from causalwire.server_settings import ServerSettings


@with_flags(flag.parameter(from_environment=True) for flag in flags_of(ServerSettings))
def serve(**flags: Any) -> None:
    """Run the gRPC service."""
    from causalwire import embedded

    embedded.serve(build(ServerSettings, given_values(ServerSettings, flags)))
