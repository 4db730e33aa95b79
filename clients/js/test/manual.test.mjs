// Runs the examples of docs/playwright.md in a project that has the package installed: as they are, and with a bug.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { launchOptions, node, root, shopScript } from './support.cjs';

const client = join(root, 'clients/js');
const manual = readFileSync(join(root, 'docs/playwright.md'), 'utf8');
const tool = (path) => join(client, 'node_modules', path);
// Below node_modules' parent, so that the test runners are found.
const cwd = mkdtempSync(join(client, 'manual-'));

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => /** @type {import('node:net').AddressInfo} */ (server.address()).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

before(async () => {
  for (const name of ['lib', 'package.json']) {
    cpSync(join(client, name), join(cwd, 'node_modules/sentproof', name), { recursive: true });
  }
  mkdirSync(join(cwd, 'node_modules/.bin'));
  symlinkSync('../sentproof/lib/cli.js', join(cwd, 'node_modules/.bin/sentproof'));
  chmodSync(join(cwd, 'node_modules/.bin/sentproof'), 0o755);
  cpSync(shopScript, join(cwd, 'shop.py'));
  writeFileSync(join(cwd, 'package.json'), '{}');

  const [smtp, http, shop] = await freePorts(3);
  for (const [, source, name] of manual.matchAll(/```[jt]s\n(\/\/ (\S+)\n.*?)```/gs)) {
    const text = source.replace(/\b(1025|8025|3000)\b/g, (port) => `${{ 1025: smtp, 8025: http, 3000: shop }[port]}`);
    writeFileSync(join(cwd, name), text);
    if (/\.(test|spec)\./.test(name)) writeFileSync(join(cwd, `bug-${name}`), text.replace("'ana'", "'twice'"));
  }
  writeFileSync(
    join(cwd, 'chromium.config.ts'),
    `import config from './playwright.config';
    export default { ...config, use: { ...config.use, launchOptions: ${JSON.stringify(launchOptions)} } };`,
  );
});
after(() => rmSync(cwd, { recursive: true }));

describe('the manual', () => {
  test('Playwright', async () => {
    const args = ['test', '-c', 'chromium.config.ts', '--workers=2', '--reporter=list', '.spec.ts'];
    const { output } = await node([tool('@playwright/test/cli.js'), ...args], { cwd });
    assert.match(output, /2 failed\n.*bug-reset.*\n.*bug-signin.*\n +2 passed/);
    const printed = output.replace(/sp[0-9a-f]{12}/g, 'sp…').replaceAll('twice.sp', 'ana.sp');
    for (const part of (manual.match(/```text\n(.*?)```/s)?.[1] ?? 'no output').split(/…|\n/)) {
      assert.ok(printed.includes(part.trim()), `${part}\nis not in\n${printed}`);
    }
  });

  for (const [runner, args, counts] of /** @type {const} */ ([
    ['Vitest', [tool('vitest/vitest.mjs'), 'run', 'vitest'], /Tests +1 failed \| 1 passed/],
    ['Jest', [tool('jest/bin/jest.js'), '--runInBand', 'jest'], /Tests: +1 failed, 1 passed/],
    ['node:test', ['--test', 'code.node.test.mjs', 'bug-code.node.test.mjs'], /pass 1\n. fail 1/],
  ])) {
    test(runner, async () => {
      const { output, status } = await node(args, { cwd });
      assert.match(output, counts);
      assert.match(output, /side_effect.*2 copies/s);
      assert.equal(status, 1);
    });
  }

  test('its TypeScript fits the types', async () => {
    const files = ['playwright.config.ts', 'signin.spec.ts', 'reset.spec.ts', 'code.vitest.test.ts'];
    const flags = ['--ignoreConfig', '--noEmit', '--strict', '--allowJs', '--skipLibCheck', '--module', 'preserve'];
    const { output, status } = await node([tool('typescript/bin/tsc'), ...flags, ...files], { cwd });
    assert.equal(status, 0, output);
  });
});
