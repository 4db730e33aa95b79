"""The manual's account service: sign-in by code, and password reset. It knows nothing of sentproof.

It listens at PORT and sends through SMTP_ADDR. BUG may be old_code_works or link_works_twice.
"""

import os
import secrets
import smtplib
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

BUG = os.environ.get("BUG")
BASE = f"http://127.0.0.1:{os.environ['PORT']}"
NEW_PASSWORD = "<form method=post><label>New password <input name=password required></label><button>Save</button></form>"

codes: dict[str, list[str]] = {}
resets: dict[str, str] = {}
passwords: dict[str, str] = {}


def send(to: str, subject: str, text: str) -> None:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Shop <shop@example.test>", to, subject
    mail["Date"], mail["Message-ID"] = formatdate(), make_msgid(domain="shop.example.test")
    mail.set_content(text)
    with smtplib.SMTP(os.environ["SMTP_ADDR"], local_hostname="localhost") as smtp:
        smtp.send_message(mail)


def send_code(email: str) -> str:
    code = f"{secrets.randbelow(10**6):06}"
    still_valid = codes.get(email, []) if BUG == "old_code_works" else []
    codes[email] = [*still_valid, code]
    send(email, "Your code", f"Your sign-in code is {code}\n")
    return "Check your mail"


def send_reset(email: str) -> str:
    path = f"/reset/{secrets.token_hex(16)}"
    resets[path] = email
    send(email, "Password reset", f"Choose a new password: {BASE}{path}\n")
    return "Check your mail"


def reset(path: str, password: str | None) -> str:
    if path not in resets:
        return "This link is no longer valid"
    if password is None:
        return NEW_PASSWORD
    passwords[resets[path]] = password
    if BUG != "link_works_twice":
        del resets[path]
    return "Password changed"


class Accounts(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(reset(self.path, None) if self.path.startswith("/reset/") else "Accounts")

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        match self.path:
            case "/code":
                self.answer(send_code(form["email"]))
            case "/verify":
                self.answer("Welcome" if form["code"] in codes.get(form["email"], []) else "Wrong code")
            case "/forgot":
                self.answer(send_reset(form["email"]))
            case "/login":
                self.answer("Welcome" if form["password"] == passwords.get(form["email"]) else "Wrong password")
            case _:
                self.answer(reset(self.path, form.get("password")))

    def answer(self, html: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())

    def log_message(self, *_: object) -> None:
        pass


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Accounts).serve_forever()
