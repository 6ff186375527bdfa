// node mcp.js SDK TRANSPORT CALLS: makes the calls with an official MCP SDK, and prints the tools and the results.

const [sdk, transportName, calls] = process.argv.slice(2);

const modules = {
  v1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  v2: ["client", "client/stdio"],
}[sdk];
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const transport =
  transportName === "stdio"
    ? new StdioClientTransport({ command: "hived", args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(`${process.env.HIVED_URL}/mcp`), {
        requestInit: { headers: { Authorization: `Bearer ${process.env.HIVED_API_KEY}` } },
      });

const client = new Client({ name: "tests", version: "0" });
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(transport);
const { tools } = await client.listTools();
const results = [];
for (const [name, args] of JSON.parse(calls)) {
  const { isError = false, content } = await client.callTool({ name, arguments: args });
  results.push([isError, content[0].text]);
}
console.log(JSON.stringify({ tools: tools.map(({ name }) => name), results, errors }));
await client.close();
