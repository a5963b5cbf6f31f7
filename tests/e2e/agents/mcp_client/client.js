// Drives a server with the official client, and prints all that it saw as JSON.
// Usage: node client.js CALLS_AS_JSON COMMAND ARGUMENT...
// A call with `cancelAt` is cancelled once a report of its progress ends in that text.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test-client", version: "1.0" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.ping();

const seen = { instructions: client.getInstructions(), ...(await client.listTools()), results: [] };
for (const { cancelAt, ...call } of JSON.parse(calls)) {
  const controller = new AbortController();
  const onprogress = (report) => {
    if (cancelAt && report.message.endsWith(cancelAt)) controller.abort();
  };
  const options = { timeout: 1_200_000, signal: controller.signal, onprogress };
  const failure = (error) => (controller.signal.aborted ? "cancelled" : { code: error.code });
  seen.results.push(await client.callTool(call, undefined, options).catch(failure));
}
await client.close();
console.log(JSON.stringify(seen));
