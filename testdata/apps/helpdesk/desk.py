"""A booking desk that asks by mail, and acts on what comes back.

env: PORT SMTP_PORT, and one of IMAP_PORT, POP3_PORT, LISTEN_SMTP and LISTEN_LMTP (apt-get install python3-aiosmtpd).
With ANSWERS_ROBOTS set, it has a bug: it answers automatic replies.
"""
import asyncio
import email
import email.policy
import imaplib
import json
import os
import poplib
import smtplib
import threading
import time
from collections.abc import Callable
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

ENV = os.environ
asked: dict[str, str] = {}
suppressed: list[str] = []


def send(to: str, subject: str, text: str) -> None:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Desk <noreply@example.test>", to, subject
    mail["Date"], mail["Message-ID"] = formatdate(), make_msgid(domain="example.test")
    mail["Reply-To"] = "desk@example.test"
    mail["List-Unsubscribe"] = "<mailto:desk+stop@example.test?subject=stop>"
    mail.set_content(text)
    asked[mail["Message-ID"]] = to
    with smtplib.SMTP("127.0.0.1", int(ENV["SMTP_PORT"]), local_hostname="example.test") as smtp:
        smtp.send_message(mail, from_addr="desk+bounces@example.test")


def handle(raw: bytes) -> None:
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    if mail.get_content_type() == "multipart/report":
        _, report, original = mail.iter_parts()
        if all(block["Action"] != "delayed" for block in report.get_payload()):
            suppressed.append(asked[original.get_content()["Message-ID"]])
    elif mail["Subject"] == "stop":
        suppressed.append(mail["From"].addresses[0].addr_spec)
    elif mail.get("Auto-Submitted", "no") == "no" or "ANSWERS_ROBOTS" in ENV:
        agreed = mail.get_body(["plain"]).get_content().lower().startswith("yes")
        send(asked[mail["In-Reply-To"]], "Booked" if agreed else "Sorry, was that a yes?", "Thank you.")


def read_imap() -> None:
    with imaplib.IMAP4("127.0.0.1", int(ENV["IMAP_PORT"])) as imap:
        imap.login("desk@example.test", "any")
        imap.select()
        for uid in imap.uid("SEARCH", "UNSEEN")[1][0].split():
            handle(imap.uid("FETCH", uid, "(RFC822)")[1][0][1])


def read_pop3() -> None:
    pop = poplib.POP3("127.0.0.1", int(ENV["POP3_PORT"]))
    pop.user("desk@example.test")
    pop.pass_("any")
    for number in range(1, len(pop.list()[1]) + 1):
        handle(b"\r\n".join(pop.retr(number)[1]))
        pop.dele(number)
    pop.quit()


def poll(read: Callable[[], None]) -> None:
    while True:
        read()
        time.sleep(0.1)


def listen() -> None:
    from aiosmtpd.lmtp import LMTP
    from aiosmtpd.smtp import SMTP, Envelope, Session

    class Handler:
        async def handle_DATA(self, _server: SMTP, _session: Session, envelope: Envelope) -> str:
            handle(envelope.content)
            return "250 OK"

    protocol, port = (LMTP, ENV["LISTEN_LMTP"]) if "LISTEN_LMTP" in ENV else (SMTP, ENV["LISTEN_SMTP"])
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(lambda: protocol(Handler(), hostname="example.test", loop=loop), "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()


class Web(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if (to := unquote(self.path.partition("/ask/")[2])) and to not in suppressed:
            send(to, "Shall we book?", "Reply yes, and the table is yours.")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"suppressed": suppressed}).encode())


if "IMAP_PORT" in ENV or "POP3_PORT" in ENV:
    threading.Thread(target=poll, args=[read_imap if "IMAP_PORT" in ENV else read_pop3], daemon=True).start()
else:
    listen()
HTTPServer(("127.0.0.1", int(ENV["PORT"])), Web).serve_forever()
