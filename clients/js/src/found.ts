import type { Step } from './generated/options.js';
import type { MessageData, PageData } from './generated/results.js';
import { MailSteps, PageSteps } from './generated/steps.js';

type Perform = (step: Step) => Promise<unknown>;

/** A mail that `expect` has claimed, with the steps that act on it. */
export interface Message extends MessageData, MailSteps {
  /** Returns its bytes, as they were sent. */
  raw(): Promise<Uint8Array>;
}

/** The page that a step ended on, with the steps that act on it. */
export interface Page extends PageData, PageSteps {}

/** @internal A message as the program gives it. */
export type ClaimedMail = MessageData & { unsubscribe?: string };

/** @internal */
export function newMessage(mail: ClaimedMail, perform: Perform, raw: () => Promise<Uint8Array>): Message {
  class ClaimedMessage extends MailSteps {
    protected perform(step: Step): Promise<unknown> {
      return perform(step);
    }
    raw(): Promise<Uint8Array> {
      return raw();
    }
  }
  const { unsubscribe, ...data } = mail;
  return Object.assign(new ClaimedMessage(), data, { unsubscribeUrl: unsubscribe });
}

/** @internal */
export function newPage(data: PageData, perform: Perform): Page {
  class LandedPage extends PageSteps {
    protected perform(step: Step): Promise<unknown> {
      return perform(step);
    }
  }
  return Object.assign(new LandedPage(), data);
}
