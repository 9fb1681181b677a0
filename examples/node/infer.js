// Streams a table to causalwire and prints its edges, with nothing but the proto.
//
//   npm ci
//   node infer.js [ADDRESS] [FILE.csv]
//
// The file holds a line of names, then a line of numbers for each step in time, with no quoting.
// Without one, a table is made up in which rain drives river. CAUSALWIRE_TLS_CA names the server's
// PEM authority, CAUSALWIRE_TLS=true trusts the public ones, and CAUSALWIRE_TOKEN is a bearer token.
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTO = new URL("../../proto/causalwire/v1/inference.proto", import.meta.url);
const VALUES_PER_CHUNK = 2 ** 17; // 1 MiB
const TIMEOUT_MS = 600_000;

// Just the fields of google.rpc.Status and ErrorInfo that lead to an error's reason.
const { Status, ErrorInfo } = protoLoader.fromJSON({
  nested: {
    Status: { fields: { details: { id: 3, type: "Any", rule: "repeated" } } },
    Any: { fields: { url: { id: 1, type: "string" }, value: { id: 2, type: "bytes" } } },
    ErrorInfo: { fields: { reason: { id: 1, type: "string" } } },
  },
});

function reasonOf(error) {
  const [status] = error.metadata.get("grpc-status-details-bin");
  const details = (status && Status.deserialize(status).details) ?? [];
  const info = details.find(({ url }) => url.endsWith("/google.rpc.ErrorInfo"));
  return info ? ErrorInfo.deserialize(info.value).reason : grpc.status[error.code];
}

function connect(address) {
  const { CAUSALWIRE_TLS: tls, CAUSALWIRE_TLS_CA: ca, CAUSALWIRE_TOKEN: token } = process.env;
  const isLoopback = /^(localhost|127\.0\.0\.1|\[::1\]):\d+$/.test(address);
  // A token never leaves this machine in the clear.
  const credentials =
    ca || tls === "true" || (token && !isLoopback)
      ? grpc.credentials.createSsl(ca ? readFileSync(ca) : null)
      : grpc.credentials.createInsecure();
  const metadata = new grpc.Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);
  const definition = protoLoader.loadSync(fileURLToPath(PROTO), { defaults: true, oneofs: true });
  const { InferenceService } = grpc.loadPackageDefinition(definition).causalwire.v1;
  // The default policy would send every call to one replica.
  const config = JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] });
  const client = new InferenceService(address, credentials, { "grpc.service_config": config });
  return { client, metadata };
}

function* requests({ variables, rows }) {
  yield { header: { variables, rowCount: rows.length, engine: { granger: {} } } };
  const step = Math.ceil(VALUES_PER_CHUNK / variables.length);
  for (let start = 0; start < rows.length; start += step) {
    yield { chunk: { values: rows.slice(start, start + step).flat() } };
  }
}

async function infer({ client, metadata }, table) {
  const call = client.infer(metadata, { deadline: Date.now() + TIMEOUT_MS });
  Readable.from(requests(table)).pipe(call);
  const batches = [];
  let summary;
  for await (const response of call) {
    if (response.part === "edges") batches.push(response.edges);
    if (response.part === "summary") summary = response.summary;
  }
  if (!summary) throw new Error("The answer ended before its summary.");
  return batches.flatMap((batch) =>
    batch.source.map((source, row) => ({
      source: summary.variables[source],
      target: summary.variables[batch.target[row]],
      lag: batch.lag[row],
      sign: batch.sign[row],
      weight: batch.weight[row],
    })),
  );
}

function readTable(path) {
  const lines = readFileSync(path, "utf8").trim().split(/\r?\n/);
  const [variables, ...rows] = lines.map((line) => line.split(","));
  // An empty cell becomes NaN, which marks a missing value.
  return { variables, rows: rows.map((row) => row.map(parseFloat)) };
}

function madeUpTable() {
  const noise = () => Math.random() - 0.5;
  const rows = [[0, 0]];
  while (rows.length < 500) rows.push([noise(), rows.at(-1)[0] + noise()]);
  return { variables: ["rain", "river"], rows };
}

const [address = "127.0.0.1:50051", path] = process.argv.slice(2);
const connection = connect(address);
try {
  const edges = await infer(connection, path ? readTable(path) : madeUpTable());
  for (const edge of edges) console.log(JSON.stringify(edge));
} catch (error) {
  console.error(error.metadata ? `${reasonOf(error)}: ${error.details}` : error.message);
  process.exitCode = 1;
} finally {
  connection.client.close();
}
