// Drives a server with the official client, and prints all that it saw as JSON.
// Usage: node client.js CALLS_AS_JSON COMMAND ARGUMENT...
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test-client", version: "1.0" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.ping();

const seen = { instructions: client.getInstructions(), ...(await client.listTools()), results: [] };
for (const call of JSON.parse(calls)) {
  const result = client.callTool(call, undefined, { timeout: 1_200_000 });
  seen.results.push(await result.catch((error) => ({ code: error.code })));
}
await client.close();
console.log(JSON.stringify(seen));
