"""Sends a scheduled, tagged mail with Anymail, and prints what it reports for each recipient.

python3 through_anymail.py BACKEND. Variables: PROVIDER_URL TO REFUSED TRACE
"""
import os
import sys
from datetime import UTC, datetime, timedelta

from django.conf import settings

URL, BACKEND = os.environ["PROVIDER_URL"], sys.argv[1]
settings.configure(EMAIL_BACKEND=f"anymail.backends.{BACKEND}.EmailBackend", ANYMAIL={
    "SENDGRID_API_KEY": "a", "SENDGRID_API_URL": URL + "/v3/",
    "MAILGUN_API_KEY": "a", "MAILGUN_API_URL": URL + "/v3/",
    "POSTMARK_SERVER_TOKEN": "a", "POSTMARK_API_URL": URL + "/",
})

from anymail.message import AnymailMessage

message = AnymailMessage("Grüße", "Hello", '"Shop, Inc." <shop@example.test>',
                         [os.environ["TO"], os.environ["REFUSED"]], tags=["receipt"],
                         metadata={"trace_id": os.environ["TRACE"], "order": 42})
message.attach_alternative("<p>Hello</p>", "text/html")
message.attach("invoice.txt", "total: 42", "text/plain")
if BACKEND != "postmark":
    message.send_at = datetime.now(UTC) + timedelta(days=1)
message.send()
print(*(recipient.status for recipient in message.anymail_status.recipients.values()))
