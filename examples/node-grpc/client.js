// A gRPC client made from proto/ alone: it stores a memory, then recalls it by a reworded question.

import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const definition = protoLoader.loadSync("hived/v1/memory.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true,
});
const { MemoryService } = grpc.loadPackageDefinition(definition).hived.v1;
const client = new MemoryService(process.env.HIVED_GRPC ?? "127.0.0.1:7420", grpc.credentials.createInsecure());

const key = new grpc.Metadata();
key.set("authorization", `Bearer ${process.env.HIVED_API_KEY ?? ""}`);
const call = (method, request) => promisify(client[method]).call(client, request, key, { deadline: Date.now() + 10_000 });

try {
  const { memory } = await call("Remember", {
    content: "nginx answered 502 because php-fpm had run out of workers. Raising pm.max_children to 40 fixed it.",
    kind: "resolution",
    metadata: { verification: "verified" },
    requestId: randomUUID(),
  });
  console.log(`stored ${memory.id}`);

  const { payload, memoryIds } = await call("Recall", { q: "How do I fix 502 errors from nginx?", budget: 500 });
  console.log(`recalled ${memoryIds.join(" ")}\n${payload}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  client.close();
}
