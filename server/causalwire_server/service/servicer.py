"""The RPCs of causalwire.v1.InferenceService."""

from collections.abc import AsyncIterator
from functools import partial

import grpc

from causalwire.options import ENGINES
from causalwire.server_settings import ServerSettings
from causalwire.v1 import inference_pb2 as pb
from causalwire.version import __version__
from causalwire.wire.description import Description, encode_description
from causalwire.wire.limits import MAX_MESSAGE_BYTES
from causalwire_server.service.calls import RpcContext, observed
from causalwire_server.service.intake import Intake
from causalwire_server.service.pool import Pool
from causalwire_server.service.protocol import Task

SERVICE_NAME: str = pb.DESCRIPTOR.services_by_name["InferenceService"].full_name


class Servicer:
    """Checks requests and relays them to workers.

    It deals in serialised messages, which is why it does not derive from the generated class.
    """

    def __init__(self, settings: ServerSettings, pool: Pool) -> None:
        self._settings = settings
        self._pool = pool

    def handler(self) -> grpc.GenericRpcHandler:
        return grpc.method_handlers_generic_handler(
            SERVICE_NAME,
            {
                "Infer": grpc.stream_stream_rpc_method_handler(partial(self._infer, "Infer", 1)),
                "Compare": grpc.stream_stream_rpc_method_handler(
                    partial(self._infer, "Compare", 2)
                ),
                "InferOnce": grpc.unary_unary_rpc_method_handler(self._infer_once),
                "Describe": grpc.unary_unary_rpc_method_handler(self._describe),
            },
        )

    async def _infer(
        self, rpc: str, table_count: int, requests: AsyncIterator[bytes], context: RpcContext
    ) -> None:
        intake = Intake(self._settings, table_count)
        async with observed(rpc, context, intake) as request_id:
            with self._pool.admitted():
                async for request in requests:
                    intake.add_part(request)
                intake.finish()
                task = Task("Infer", request_id, len(intake.messages), intake.row_counts)
                responses = await self._pool.run(task, intake.messages, context.write)
                while responses:
                    await context.write(responses.popleft())

    async def _infer_once(self, request: bytes, context: RpcContext) -> bytes:
        intake = Intake(self._settings)
        async with observed("InferOnce", context, intake) as request_id:
            with self._pool.admitted():
                intake.add_whole(request)
                task = Task("InferOnce", request_id, len(intake.messages), intake.row_counts)
                (response,) = await self._pool.run(task, intake.messages)
                return response

    async def _describe(self, request: bytes, context: RpcContext) -> bytes:
        async with observed("Describe", context, Intake(self._settings)):
            description = Description(
                version=__version__,
                engines=tuple(ENGINES),
                cores=self._pool.cores,
                max_cells=self._settings.max_cells,
                max_variables=self._settings.max_variables,
                max_message_bytes=MAX_MESSAGE_BYTES,
            )
            return encode_description(description).SerializeToString()
