"""Django with Anymail: it sends through a provider's API, and notes what Anymail makes of each webhook.

apt-get install python3-django-anymail python3-boto3. env: PROVIDER PROVIDER_URL SECRET PORT
"""
import os
import warnings

import django
from django.conf import settings

PROVIDER, API, SECRET = os.environ["PROVIDER"], os.environ["PROVIDER_URL"], os.environ["SECRET"]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
warnings.simplefilter("ignore")
settings.configure(
    SECRET_KEY="fixture-only", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, INSTALLED_APPS=["anymail"],
    EMAIL_BACKEND=f"anymail.backends.{PROVIDER}.EmailBackend",
    ANYMAIL={
        "WEBHOOK_SECRET": SECRET if PROVIDER == "postmark" else [],
        "SENDGRID_API_KEY": "dummy", "SENDGRID_API_URL": API + "/v3/",
        "POSTMARK_SERVER_TOKEN": "dummy", "POSTMARK_API_URL": API + "/",
        "MAILGUN_API_KEY": "dummy", "MAILGUN_API_URL": API + "/v3/", "MAILGUN_WEBHOOK_SIGNING_KEY": SECRET,
        "AMAZON_SES_CLIENT_PARAMS": {
            "endpoint_url": API, "region_name": "us-east-1", "aws_access_key_id": "dummy", "aws_secret_access_key": "dummy",
        },
    },
)
django.setup()

from anymail.message import AnymailMessage
from anymail.signals import AnymailInboundEvent, AnymailTrackingEvent, inbound, tracking
from django.core.mail.utils import DNS_NAME
from django.core.management import call_command
from django.dispatch import receiver
from django.http import HttpRequest, JsonResponse
from django.urls import include, path

DNS_NAME._fqdn = "app.example.test"  # no DNS look-up
sent: dict[str, str] = {}
seen: list[str] = []


def ask(request: HttpRequest) -> JsonResponse:
    to = request.GET["to"]
    message = AnymailMessage(
        "Shall we book?", "Reply yes.", "Shop <shop@example.test>", [to],
        reply_to=["desk+42@example.test"], metadata={"order": "42"}, tags=["offer"],
    )
    message.send()
    sent[message.anymail_status.message_id] = to
    return JsonResponse({})


@receiver(tracking)
def on_event(event: AnymailTrackingEvent, **_: object) -> None:
    known = sent.get(event.message_id) == event.recipient
    seen.append(f"{event.event_type} known={known} order={event.metadata.get('order')} tags={','.join(event.tags)}")


@receiver(inbound)
def on_mail(event: AnymailInboundEvent, **_: object) -> None:
    mail = event.message
    files = [f"{file.get_filename()}={file.get_content_text()}" for file in mail.attachments]
    known = mail.from_email.addr_spec in sent.values()
    words = [mail.subject, mail.text.splitlines()[0], mail.envelope_recipient, f"known={known}", f"thread={'In-Reply-To' in mail}"]
    seen.append(" | ".join(words + files))


urlpatterns = [
    path("anymail/", include("anymail.urls")), path("ask", ask), path("seen", lambda _: JsonResponse(seen, safe=False)),
]

if __name__ == "__main__":
    call_command("runserver", "127.0.0.1:" + os.environ["PORT"], use_reloader=False)
