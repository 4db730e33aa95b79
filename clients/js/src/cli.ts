#!/usr/bin/env node
// The command "sentproof". It starts the program, passes signals on, and ends as the program does.
import { spawn } from 'node:child_process';
import { binaryPath, cannotStart } from './binary.js';

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

function fail(message: string): void {
  console.error(message);
  process.exitCode = 2;
}

function launch(binary: string): void {
  // It stays in our process group, since Playwright's webServer and others stop a command by killing its group.
  const child = spawn(binary, process.argv.slice(2), {
    stdio: 'inherit',
    // If the variable names this very command, that must not go on for ever.
    env: { ...process.env, SENTPROOF_BINARY: undefined },
  });
  // On Windows the console delivers Ctrl-C, and kill would end the program outright.
  const relay = (signal: NodeJS.Signals) => process.platform !== 'win32' && child.kill(signal);
  for (const signal of signals) process.on(signal, relay);
  child.on('error', (error) => fail(cannotStart(binary, error)));
  child.on('exit', (status, signal) => {
    for (const name of signals) process.off(name, relay);
    process.exitCode = status ?? 1;
    if (signal) process.kill(process.pid, signal);
  });
}

try {
  launch(binaryPath());
} catch (error) {
  fail((error as Error).message);
}
