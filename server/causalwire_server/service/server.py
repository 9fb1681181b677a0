"""A server's life: listen, warm up, serve, drain."""

import asyncio
import gc
import logging
import signal
from contextlib import suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection  # type: ignore[import-untyped]

from causalwire.errors import Error
from causalwire.server_settings import ServerSettings
from causalwire.version import __version__
from causalwire.wire import limits
from causalwire_server.service import logs, metrics, security
from causalwire_server.service.admission import Admission
from causalwire_server.service.pool import Pool
from causalwire_server.service.servicer import SERVICE_NAME, rpc_handlers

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
_HEALTH_OPTIONS = (("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 1024))
# For so long after SIGTERM, the main port still answers health checks, to say that it is stopping.
_NOTICE_SECONDS = 1.0
# An answer may still be on its way when its handler has returned.
_SECONDS_TO_FLUSH = 5.0


def serve(settings: ServerSettings) -> None:
    """Serve until SIGTERM or SIGINT, and return once the running calls have finished."""
    security.check_exposure(settings)
    logs.configure(settings.log_level)
    # The command line collects rarely, and here a cycle may hold a caller's table.
    gc.freeze()
    gc.set_threshold(700)
    asyncio.run(_serve(settings))


async def _serve(settings: ServerSettings) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    admission = Admission(settings)
    pool = Pool(admission)
    handlers = rpc_handlers(admission, security.Tokens(settings), pool)
    server = grpc.aio.server(handlers=[handlers], options=_SERVER_OPTIONS)
    if settings.reflection:
        services = (SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(services, server)
    ports = {"port": _listen(server, settings, "port", security.tls_credentials(settings))}
    servers = [server]
    if settings.health_port is not None:
        # Kubernetes' probes cannot speak TLS.
        servers.append(grpc.aio.server(options=_HEALTH_OPTIONS))
        ports["health_port"] = _listen(servers[-1], settings, "health_port", None)

    health_service = health.aio.HealthServicer()
    await _set_health(health_service, health_pb2.HealthCheckResponse.NOT_SERVING)
    with metrics.exposed(settings.host, settings.metrics_port) as ports["metrics_port"]:
        try:
            for each in servers:
                health_pb2_grpc.add_HealthServicer_to_server(health_service, each)
                await each.start()
            logs.log(logging.INFO, "starting", version=__version__, cores=admission.cores)
            if await _warm_up(pool, unless=stopping):
                await _set_health(health_service, health_pb2.HealthCheckResponse.SERVING)
                logs.announce("ready", host=settings.host, **ports)
                await stopping.wait()
                await health_service.enter_graceful_shutdown()
                await _drain(server, admission)
        finally:
            for each in servers:
                await each.stop(None)
            await pool.close()
    logs.log(logging.INFO, "stopped")


def _listen(
    server: grpc.aio.Server, settings: ServerSettings, name: str, tls: grpc.ServerCredentials | None
) -> int:
    host, port = settings.host, getattr(settings, name)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise Error(
            f"Cannot listen on {address}: the port is in use, or the host is not this machine. "
            f"Choose another port with --{name.replace('_', '-')}, or 0 for any free one.",
            "CANNOT_LISTEN",
        ) from None


async def _drain(server: grpc.aio.Server, admission: Admission) -> None:
    """Refuse new calls, and give the open ones the grace period."""
    grace = admission.settings.grace_seconds
    admission.draining.set()
    logs.log(logging.INFO, "draining", grace_seconds=grace)
    notice = min(_NOTICE_SECONDS, grace / 2)
    with suppress(TimeoutError):
        await asyncio.wait_for(admission.idle.wait(), notice)
    # This tells clients to look for other replicas. It would also wait for any that watch our
    # health, which never hang up.
    closing = asyncio.create_task(server.stop(grace - notice))
    idle = asyncio.create_task(admission.idle.wait())
    await asyncio.wait([closing, idle], return_when=asyncio.FIRST_COMPLETED)
    await asyncio.wait([closing], timeout=_SECONDS_TO_FLUSH)
    await server.stop(None)
    idle.cancel()
    await closing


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
