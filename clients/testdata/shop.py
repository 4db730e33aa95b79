"""A shop that knows nothing of sentproof. It listens at PORT and sends through SMTP_ADDR.

It has a bug for an address that starts with "twice", "late" or "leak".
"""

import json
import os
import secrets
import smtplib
import threading
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

SIGN_IN = "<form method=post action=/code><label>Email <input name=email></label><button>Send code</button></form>"
ENTER_CODE = """<form method=post action=/verify><input type=hidden name=email value="{}">
<label>Code <input name=code></label><button>Sign in</button><button formaction=/code>Resend code</button></form>"""
NEW_PASSWORD = "<form method=post><label>New password <input name=password></label><button>Save</button></form>"

codes: dict[str, str] = {}
queue: list[threading.Timer] = []


def send(to: str, subject: str, text: str) -> None:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Shop <shop@example.test>", to, subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="shop.example.test")
    message.set_content(text)
    recipients = [to, "stranger@elsewhere.test"] if to.startswith("leak") else [to]

    def deliver() -> None:
        with smtplib.SMTP(os.environ["SMTP_ADDR"], local_hostname="localhost") as smtp:
            smtp.send_message(message, to_addrs=recipients)

    deliver()
    if to.startswith("twice"):
        deliver()
    if to.startswith("late"):
        retry = threading.Timer(0.5, deliver)
        retry.start()
        queue.append(retry)


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/queue":
            self.answer(json.dumps({"pending": sum(job.is_alive() for job in queue)}), "application/json")
        elif self.path == "/pid":
            self.answer(json.dumps({"app": os.getpid(), "parent": os.getppid()}), "application/json")
        else:
            self.answer(NEW_PASSWORD if self.path.startswith("/reset") else SIGN_IN)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        form = dict(parse_qsl(body))
        email = form.get("email", "")
        if self.path == "/code":
            codes[email] = f"{secrets.randbelow(10**6):06}"
            send(email, "Your code", f"Your sign-in code is {codes[email]}\n")
            self.answer(ENTER_CODE.format(email))
        elif self.path == "/verify":
            self.answer("Welcome" if codes.get(email) == form.get("code") else "Wrong code")
        elif self.path == "/forgot":
            link = f"http://{self.headers['Host']}/reset/{secrets.token_hex(8)}"
            send(email, "Password reset", f"Choose a new password: {link}\n")
            self.answer("Check your mail")
        elif self.path == "/echo":
            self.answer(json.dumps({"body": body, "header": self.headers["X-Shop_Id"]}), "application/json")
        else:
            self.answer("Password changed")

    def answer(self, text: str, content_type: str = "text/html") -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
