import { refuseSecondArguments } from './arguments.js';
import { Connection } from './connection.js';
import { Caller, Excused, Failure, SentproofError } from './errors.js';
import { type ClaimedMail, type Message, newMessage, newPage } from './found.js';
import type { IdleOptions, Settings, Step } from './generated/options.js';
import type { Evidence, PageData, Verdict } from './generated/results.js';
import { MailSteps, PageSteps, Steps } from './generated/steps.js';
import { fromWire, toWire } from './values.js';

export interface CloseOptions {
  /** Says that the test failed by itself, and how. The run is then not complete. */
  failure?: string | undefined;
  /** Waits for nothing, as for a test that was skipped. */
  abandon?: boolean | undefined;
  /** A folder for the report of a run that is not complete. */
  report?: string | undefined;
  /** Writes the report of a complete run too. */
  always?: boolean | undefined;
}

/** @internal What a test runner's fixture adds to a run. */
export interface Fixture {
  report: string;
  /** Skips the test, by throwing. */
  skip(reason: string): void;
}

interface Started {
  run: string;
  traceId: string;
  smtp: string;
}

interface StepResult {
  status: string;
  text: string;
  mails?: ClaimedMail[];
  page?: PageData;
  line?: Evidence;
  value?: unknown;
  output?: string;
}

for (const steps of [Steps, MailSteps, PageSteps]) refuseSecondArguments(steps);

/** The runs that have no verdict yet, with where each was started. */
const unjudged = new Map<Run, Caller>();

process.on('exit', () => {
  for (const caller of unjudged.values()) {
    console.error(`sentproof: the run from ${caller.place || 'a fixture'} was never closed, so it has no verdict`);
    process.exitCode ||= 1;
  }
});

/** Begins one test's run. It has a verdict only once it is closed. */
export function start(settings: Settings = {}): Promise<Run> {
  return Run.start(settings, new Caller());
}

/** One test's run. A step that does not pass rejects with a {@link Failure}. */
export class Run extends Steps {
  /** The run's own W3C trace ID. */
  readonly traceId: string;
  /** Where the application must send mail, as host:port. */
  readonly smtp: string;
  /** All that `expect` has claimed, in that order. */
  readonly messages: Message[] = [];
  /** @internal Whether a step has rejected with the verdict. */
  stepFailed = false;

  readonly #connection: Connection;
  readonly #id: string;
  readonly #fixture: Fixture | undefined;
  #verdict: Promise<Verdict> | undefined;

  /** @internal */
  static async start(settings: Settings, caller: Caller, fixture?: Fixture): Promise<Run> {
    let connection: Connection | undefined;
    try {
      connection = Connection.acquire();
      const started = await connection.call('start', { settings: toWire(settings, 'Settings') });
      const run = new Run(connection, fromWire(started) as Started, fixture);
      if (!fixture) unjudged.set(run, caller);
      return run;
    } catch (error) {
      connection?.release();
      throw caller.blame(error as Error);
    }
  }

  private constructor(connection: Connection, started: Started, fixture?: Fixture) {
    super();
    this.#connection = connection;
    this.#id = started.run;
    this.#fixture = fixture;
    this.traceId = started.traceId;
    this.smtp = started.smtp;
  }

  get smtpHost(): string {
    return this.smtp.replace(/^\[|]?:\d+$/g, '');
  }

  get smtpPort(): number {
    return Number(this.smtp.split(':').at(-1));
  }

  /** Returns an address that is unique to the run, and the same for the same name. */
  async address(name: string): Promise<string> {
    return (await this.#call<{ address: string }>('address', { name })).address;
  }

  /** Returns what `${name}` stands for, such as `port`, `provider.url` or a name that a step saved. */
  async value(name: string): Promise<string> {
    return (await this.#call<{ value: string }>('value', { name })).value;
  }

  /** Does a step that is written as in a scenario, and so may have a `name`. */
  step(step: Step): Promise<unknown> {
    return this.perform(step);
  }

  /** Records a check that the test made itself. It failed if `failure` says how. */
  async check(name: string, failure?: string): Promise<void> {
    await this.#mustPass('check', { name, failure });
  }

  /** Hands over whole log lines of the application, or one line as an object, to be read as evidence. */
  async evidence(lines: string | object): Promise<void> {
    await this.#call('evidence', { text: typeof lines === 'string' ? lines : JSON.stringify(lines) });
  }

  /** Gives the run its `idle` probe, for an application that starts after the run. */
  async setIdle(probe: IdleOptions): Promise<void> {
    await this.#call('idle', { probe: toWire(probe, 'IdleOptions') });
  }

  /** Waits until the last fault has fired and, after a crash, until the application is ready again. */
  async awaitFault(): Promise<void> {
    await this.#call('await_fault', {});
  }

  /** Waits for late mail, stops the application and judges the run. It rejects unless the run is complete. */
  async close(options: CloseOptions = {}): Promise<Verdict> {
    const caller = new Caller();
    const verdict = await this.judge(options, caller);
    if (verdict.state !== 'complete') throw caller.blame(new Failure(verdict.text, verdict));
    return verdict;
  }

  /** @internal Closes the run once, and returns its verdict whatever that is. */
  judge(options: CloseOptions, caller: Caller): Promise<Verdict> {
    unjudged.delete(this);
    const params = { report: this.#fixture?.report, ...options };
    this.#verdict ??= this.#call<Verdict>('close', params, caller).finally(() => this.#connection.release());
    return this.#verdict;
  }

  /** @internal Waits for the run's end, and leaves it open. */
  async settle(): Promise<void> {
    await this.#call('settle', {});
  }

  protected async perform(step: Step, on?: string): Promise<unknown> {
    const found = await this.#mustPass('step', { step: toWire(step, 'Step'), on });
    if (found.mails) {
      this.messages.push(...found.mails.map((mail) => this.#message(mail)));
      return this.messages.at(-1);
    }
    const { page } = found;
    if (page) return newPage(page, (next) => this.perform(next, page.id));
    return found.output ?? ('value' in found ? found.value : found.line);
  }

  #message(mail: ClaimedMail): Message {
    const raw = async () => Buffer.from((await this.#call<{ raw: string }>('raw', { mail: mail.id })).raw, 'base64');
    return newMessage(mail, (next) => this.perform(next, mail.id), raw);
  }

  async #mustPass(method: string, params: object): Promise<StepResult> {
    const caller = new Caller();
    const result = await this.#call<StepResult>(method, { ...params, place: caller.place }, caller);
    if (result.status === 'pass' || result.status === 'review') return result;
    if (result.status === 'excused') {
      const excused = caller.blame(new Excused());
      await this.close();
      this.#fixture?.skip(excused.message);
      throw excused;
    }
    this.stepFailed = true;
    throw caller.blame(new Failure(result.text));
  }

  async #call<Result>(method: string, params: object, caller = new Caller()): Promise<Result> {
    try {
      if (this.#verdict) throw new SentproofError('sentproof: the run is closed');
      return fromWire(await this.#connection.call(method, { run: this.#id, ...params })) as Result;
    } catch (error) {
      throw caller.blame(error as Error);
    }
  }
}
