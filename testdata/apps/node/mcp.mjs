// Runs a scenario through "sentproof mcp", and prints the result. node mcp.mjs FOLDER ARGUMENTS BINARY FLAGS...
import {Client} from '@modelcontextprotocol/sdk/client/index.js';
import {StdioClientTransport} from '@modelcontextprotocol/sdk/client/stdio.js';

const [cwd, input, command, ...args] = process.argv.slice(2);
const client = new Client({name: 'test', version: '1'});
await client.connect(new StdioClientTransport({command, cwd, args}));
await client.listTools(); // from here on, the client holds results to their schemas
const result = await client.callTool({name: 'run_scenario', arguments: JSON.parse(input)});
console.log(JSON.stringify(result.structuredContent ?? result));
await client.close();
