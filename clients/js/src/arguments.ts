import { Caller } from './errors.js';

/**
 * @internal Makes the steps of a class refuse a second argument. JavaScript would drop it, and with it the checks in
 * `http(url, { sees })`.
 */
export function refuseSecondArguments(steps: { prototype: object }): void {
  for (const [name, { value: method }] of Object.entries(Object.getOwnPropertyDescriptors(steps.prototype))) {
    if (name === 'constructor') continue;
    Object.defineProperty(steps.prototype, name, {
      value(step: unknown, ...extra: unknown[]) {
        if (extra.length === 0) return method.call(this, step);
        const error = new TypeError(`sentproof: ${name} takes one argument; put all of its keys in one object`);
        return Promise.reject(new Caller().blame(error));
      },
    });
  }
}
