"""Sends one mail with smtplib. Variables: SMTP_HOST SMTP_PORT TO TRACE [RETRY]."""

import os
import smtplib
from email.message import EmailMessage
from email.utils import make_msgid


def send() -> None:
    message = EmailMessage()
    message["From"] = "app@example.test"
    message["To"] = os.environ["TO"]
    message["Subject"] = "Grüße"
    message["Message-ID"] = make_msgid(domain="example.test")
    message["X-Trace-ID"] = os.environ["TRACE"]
    message.set_content("Hello\n.\n")
    message.add_alternative("<p>Hello</p>", subtype="html")
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "app.example.test") as smtp:
        smtp.login("app", "anything")
        smtp.send_message(message)


try:
    send()
except smtplib.SMTPException:
    if not os.environ.get("RETRY"):
        raise
    send()
