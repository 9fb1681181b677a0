"""A graph as it arrives, in the messages of any RPC."""

from typing import Any

from causalwire.errors import Error
from causalwire.graph import Columns, Graph
from causalwire.options import Options
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import responses
from causalwire.wire.status import decode_failure


class Answer:
    """The parts so far, or the `error` of a window or of a dataset in a batch."""

    def __init__(self) -> None:
        self.error: Error | None = None
        self._edges: list[Columns] = []
        self._model: list[pb.ModelBatch] = []
        self._tables: list[pb.TableBatch] = []
        self._summary: pb.Summary | None = None

    @property
    def is_whole(self) -> bool:
        return self._summary is not None or self.error is not None

    def take_once(self, response: pb.InferOnceResponse) -> None:
        self._edges = [responses.decode_edges(response.edges)]
        self._tables = list(response.tables)
        self._summary = response.summary if response.HasField("summary") else None

    def take(self, response: Any) -> None:
        """Keep a part. All streamed responses name theirs alike."""
        match response.WhichOneof("part"):
            case "edges":
                self._edges.append(responses.decode_edges(response.edges))
            case "table":
                self._tables.append(response.table)
            case "model":
                self._model.append(response.model)
            case "summary":
                self._summary = response.summary
            case "failure":
                self.error = decode_failure(response.failure)

    def graph(self, options: Options) -> Graph:
        if self.error:
            raise self.error
        return responses.decode_graph(
            self._edges, self._summary, options, self._model, self._tables
        )
