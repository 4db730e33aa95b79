// Runs a scenario through "sentproof mcp", and prints the result. node mcp.mjs BINARY FOLDER ARGUMENTS
import {Client} from '@modelcontextprotocol/sdk/client/index.js';
import {StdioClientTransport} from '@modelcontextprotocol/sdk/client/stdio.js';

const [command, cwd, args] = process.argv.slice(2);
const client = new Client({name: 'test', version: '1'});
await client.connect(new StdioClientTransport({command, cwd, args: ['mcp', '--allow-programs']}));
await client.listTools(); // from here on, the client holds results to their schemas
const result = await client.callTool({name: 'run_scenario', arguments: JSON.parse(args)});
console.log(JSON.stringify(result.structuredContent ?? result));
await client.close();
