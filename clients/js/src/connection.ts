import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import * as timers from 'node:timers';
import { binaryPath, cannotStart } from './binary.js';
import { SentproofError } from './errors.js';
import { encode } from './values.js';

// Taken now, before a test can fake them.
const { setTimeout, clearTimeout } = timers;

/** How long an unused program is kept. Jest loads this module anew for each file, so programs would pile up. */
const IDLE_MS = 5000;
const STDERR_KEPT = 4000;

interface Answer {
  id?: number;
  result?: unknown;
  error?: { message: string };
}

interface Waiter {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** One `sentproof rpc` process. It stops its applications and ends when its input does, as when this process dies. */
export class Connection {
  static #current: Connection | undefined;

  /** Returns a connection that has this process's present folder and environment. The caller must release it. */
  static acquire(): Connection {
    const context = JSON.stringify([process.cwd(), process.env]);
    let connection = Connection.#current;
    if (!connection || connection.#ended || connection.#context !== context) {
      connection = new Connection(binaryPath(), context);
      Connection.#current = connection;
    }
    clearTimeout(connection.#idleTimer);
    connection.#users++;
    return connection;
  }

  readonly #context: string;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiters = new Map<number, Waiter>();
  #lastId = 0;
  #users = 0;
  #idleTimer: NodeJS.Timeout | undefined;
  #partialLine = '';
  #stderr = '';
  /** Why no more can be asked. */
  #ended: string | undefined;

  private constructor(binary: string, context: string) {
    this.#context = context;
    // In a process group of its own it outlives a kill of ours, and can still stop its applications.
    this.#child = spawn(binary, ['rpc'], {
      env: process.env,
      detached: process.platform !== 'win32',
      windowsHide: true,
    });
    this.#child.stdout.setEncoding('utf8').on('data', (text: string) => this.#read(text));
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    this.#child.stdin.on('error', () => {}); // "close" follows, and knows more
    this.#child.on('error', (error) => this.#end(cannotStart(binary, error)));
    this.#child.on('close', (status, signal) => {
      const how = signal ? `was killed by ${signal}` : `ended with status ${status}`;
      this.#end(`sentproof: ${binary} ${how}, so there is no verdict\n${this.#stderr}`.trimEnd());
    });
  }

  release(): void {
    if (--this.#users === 0) {
      this.#idleTimer = setTimeout(() => this.#end('sentproof: the run is closed'), IDLE_MS).unref();
    }
  }

  call(method: string, params: object): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw new SentproofError(this.#ended);
      const id = ++this.#lastId;
      this.#child.stdin.write(`${encode({ jsonrpc: '2.0', id, method, params })}\n`);
      this.#waiters.set(id, { resolve, reject });
      this.#holdWhileWaiting();
    });
  }

  #read(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? '';
    for (const line of lines) this.#deliver(line);
    this.#holdWhileWaiting();
  }

  #deliver(line: string): void {
    const { id = 0, result, error } = parse(line);
    const waiter = this.#waiters.get(id);
    if (!waiter) {
      // There is no telling whose answer it is, so nobody may go on waiting.
      this.#end(
        `sentproof: ${error?.message ?? `${this.#child.spawnfile} gave no answer, but: ${line.slice(0, 200)}`}`,
      );
      return;
    }
    this.#waiters.delete(id);
    if (error) waiter.reject(new SentproofError(`sentproof: ${error.message}`));
    else waiter.resolve(result);
  }

  #end(reason: string): void {
    this.#ended ??= reason;
    this.#child.stdin.end();
    for (const waiter of this.#waiters.values()) waiter.reject(new SentproofError(this.#ended));
    this.#waiters.clear();
    this.#holdWhileWaiting();
  }

  /** Keeps Node.js running only while an answer is due. */
  #holdWhileWaiting(): void {
    const pipes = [this.#child.stdin, this.#child.stdout, this.#child.stderr] as Socket[];
    for (const handle of [this.#child, ...pipes]) {
      if (this.#waiters.size > 0) handle.ref();
      else handle.unref();
    }
  }
}

function parse(line: string): Answer {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    return {};
  }
}
