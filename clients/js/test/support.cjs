const { spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const { join } = require('node:path');
const { createInterface } = require('node:readline');
const { setTimeout } = require('node:timers/promises');
const { binaryPath } = require('sentproof');

const root = join(__dirname, '../../..');
const shopScript = join(root, 'clients/testdata/shop.py');

/** Settings for a run that starts a shop of its own. */
const withShop = {
  app: {
    run: ['python3', shopScript],
    env: { PORT: '${port}', SMTP_ADDR: '${smtp.addr}' },
    ready: 'tcp://127.0.0.1:${port}',
  },
  idle: { http: 'http://127.0.0.1:${port}/queue', path: 'pending' },
  within: '30s',
};

/** Starts a program, and waits for its first line. */
async function launch(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'], ...options });
  const exited = once(child, 'exit');
  for await (const line of createInterface(child.stdout)) return { child, line, exited };
  throw new Error(`${program} ended before it printed a line`);
}

async function startShop(smtp) {
  const env = { ...process.env, PORT: '0', SMTP_ADDR: smtp };
  const { child, line } = await launch('python3', [shopScript], { env });
  return { url: line, stop: () => child.kill() };
}

const serveArgs = ['serve', '--smtp', '127.0.0.1:0', '--imap', 'off', '--http', '127.0.0.1:0', '--json'];

async function startServe() {
  const { child, line } = await launch(binaryPath(), serveArgs);
  const { smtp, url } = JSON.parse(line);
  return { smtp, url, stop: () => child.kill() };
}

/** Runs Node.js to its end. */
async function node(args, { cwd = __dirname, env = {} } = {}) {
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...process.env, NODE_TEST_CONTEXT: undefined, NO_COLOR: '1', ...env },
  });
  const result = { stdout: '', output: '', status: 0 };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    result.stdout += text;
    result.output += text;
  });
  child.stderr.setEncoding('utf8').on('data', (text) => {
    result.output += text;
  });
  [result.status] = await once(child, 'close');
  return result;
}

/** Waits until a process has ended. A zombie counts as ended, since a container may have nobody to reap it. */
async function gone(pid) {
  while (/^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }).stdout)) {
    await setTimeout(50);
  }
}

const launchOptions = {
  executablePath: process.env.SENTPROOF_CHROMIUM ?? spawnSync('which', ['chromium']).stdout.toString().trim(),
  args: ['--disable-gpu', '--disable-quic'],
};

module.exports = { gone, launch, launchOptions, node, root, serveArgs, shopScript, startServe, startShop, withShop };
