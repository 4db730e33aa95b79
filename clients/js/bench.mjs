// Prints the median time of a drained test, in milliseconds. See .ci/bench-clients.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { start } from 'sentproof';

const [rounds, to, letter] = [Number(process.argv[2]), process.argv[3], process.argv[4]];

async function send(host, port) {
  const socket = connect({ host, port, noDelay: true });
  const replies = socket[Symbol.asyncIterator]();
  await replies.next();
  const envelope = ['HELO localhost', 'MAIL FROM:<shop@example.test>', `RCPT TO:<${to}>`, 'DATA'];
  for (const line of [...envelope, `${letter.replace(/^\./gm, '..')}.`, 'QUIT']) {
    socket.write(`${line}\r\n`);
    await replies.next();
  }
  socket.destroy();
}

const times = [];
for (let round = 0; round < rounds; round++) {
  const began = performance.now();
  const shop = createServer((_, response) => response.end('Order confirmed')).listen(0, '127.0.0.1');
  await once(shop, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (shop.address());
  const mail = await start({ mapHosts: { 'shop.example.test': `http://127.0.0.1:${port}` } });
  await send(mail.smtpHost, mail.smtpPort);
  const message = await mail.expect({ to, subject: 'Confirm your order' });
  await message.click({ text: 'Confirm', sees: 'Order confirmed' });
  await mail.drained();
  await mail.close();
  shop.close().closeAllConnections();
  times.push(performance.now() - began);
}
console.log(times.sort((a, b) => a - b)[rounds >> 1].toFixed(2));
