// Starts the MCP server that its arguments name, through the official SDK's client.
//
// It prints the list of tools as a line of JSON, and then answers each line of input, a call, with
// a line that holds the result. The SDK checks every result against its tool's output schema.

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const env = /** @type {Record<string, string>} */ (process.env);
const client = new Client({ name: "toprope-tests", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env }));
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  const result = client.callTool(JSON.parse(line));
  console.log(JSON.stringify(await result.catch((error) => ({ thrown: String(error) }))));
}
await client.close();
