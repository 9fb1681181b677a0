"""A server's life: listen, warm up, serve, drain."""

import asyncio
import logging
import signal

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection  # type: ignore[import-untyped]

from causalwire.errors import Error
from causalwire.server_settings import ServerSettings
from causalwire.version import __version__
from causalwire.wire import limits
from causalwire_server.cores import available_cores
from causalwire_server.service import logs, metrics
from causalwire_server.service.pool import Pool
from causalwire_server.service.servicer import SERVICE_NAME, Servicer

_SERVER_OPTIONS = (
    # With this on, a second server would quietly share the port of the first.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", limits.MAX_MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", limits.LEAST_PING_INTERVAL_MS),
    # Notice a vanished caller, and so free its cores.
    ("grpc.keepalive_time_ms", 2 * limits.KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # Clients look for new replicas only when a connection closes. Running calls still finish.
    ("grpc.max_connection_age_ms", 120_000),
)


def serve(settings: ServerSettings) -> None:
    """Serve until SIGTERM or SIGINT, and return once the running calls have finished."""
    logs.configure(settings.log_level)
    asyncio.run(_serve(settings))


async def _serve(settings: ServerSettings) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    pool = Pool(settings.cores or available_cores(), settings.max_queued)
    server = grpc.aio.server(handlers=[Servicer(settings, pool).handler()], options=_SERVER_OPTIONS)
    health_service = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    await _set_health(health_service, health_pb2.HealthCheckResponse.NOT_SERVING)
    if settings.reflection:
        services = (SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(services, server)

    port = _listen(server, settings.host, settings.port)
    with metrics.exposed(settings.host, settings.metrics_port) as metrics_port:
        await server.start()
        try:
            logs.log(logging.INFO, "starting", version=__version__, cores=pool.cores)
            if await _warm_up(pool, unless=stopping):
                await _set_health(health_service, health_pb2.HealthCheckResponse.SERVING)
                logs.announce("ready", host=settings.host, port=port, metrics_port=metrics_port)
                await stopping.wait()
                logs.log(logging.INFO, "draining", grace_seconds=settings.grace_seconds)
                await health_service.enter_graceful_shutdown()
                await server.stop(settings.grace_seconds)
        finally:
            await server.stop(None)
            await pool.close()
    logs.log(logging.INFO, "stopped")


def _listen(server: grpc.aio.Server, host: str, port: int) -> int:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        return server.add_insecure_port(address)
    except RuntimeError:
        raise Error(
            f"Cannot listen on {address}: the port is in use, or the host is not this machine. "
            "Choose another port with --port, or 0 for any free one.",
            "CANNOT_LISTEN",
        ) from None


async def _warm_up(pool: Pool, unless: asyncio.Event) -> bool:
    """Start the pool. False if the signal to stop comes first."""
    started = asyncio.create_task(pool.start())
    stopped = asyncio.create_task(unless.wait())
    await asyncio.wait([started, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    if not started.done():
        started.cancel()
        return False
    started.result()
    return True


async def _set_health(service: health.aio.HealthServicer, status: int) -> None:
    for name in (health.OVERALL_HEALTH, SERVICE_NAME):
        await service.set(name, status)
