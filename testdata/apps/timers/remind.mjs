// Reminds the person in a request's query after a day, by a plain timer. It knows nothing of a test's clock.
import { createServer } from 'node:http';
import { connect } from 'node:net';

function remind(to) {
  const mail = `From: shop@example.test\r\nTo: ${to}\r\nSubject: Reminder\r\n\r\nIt is ${new Date().toISOString()}.\r\n.`;
  const lines = ['HELO app.example.test', 'MAIL FROM:<shop@example.test>', `RCPT TO:<${to}>`, 'DATA', mail, 'QUIT'];
  const socket = connect(Number(process.env.SMTP_PORT), '127.0.0.1');
  socket.on('data', () => (lines.length > 0 ? socket.write(`${lines.shift()}\r\n`) : socket.end()));
}

createServer((request, response) => {
  const to = new URL(request.url, 'http://app').searchParams.get('to');
  if (to) {
    setTimeout(remind, 24 * 60 * 60 * 1000, to);
  }
  response.end();
}).listen(Number(process.env.HTTP_PORT), '127.0.0.1');
