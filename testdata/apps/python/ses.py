"""Sends by each operation of both of SES's APIs, and prints what boto3 makes of the answers.

Variables: PROVIDER_URL TO REFUSED TRACE
"""
import os
from collections.abc import Callable

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

TO, REFUSED, FROM = os.environ["TO"], os.environ["REFUSED"], "shop@example.test"
TAGS = [{"Name": "trace_id", "Value": os.environ["TRACE"]}]
v1, v2 = (
    boto3.client(name, endpoint_url=os.environ["PROVIDER_URL"], region_name="us-east-1", aws_access_key_id="a",
                 aws_secret_access_key="b", config=Config(retries={"total_max_attempts": 1}))
    for name in ("ses", "sesv2")
)


def simple(to: str, tags: list[dict[str, str]]) -> str:
    message = {"Subject": {"Data": "Grüße; a&b"}, "Body": {"Text": {"Data": "Hello"}}}
    return v1.send_email(Source=FROM, Destination={"ToAddresses": [to]}, Message=message, Tags=tags)["MessageId"]


def error_of(call: Callable[[], object]) -> str:
    try:
        call()
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "no error"


print(v1.get_send_quota()["MaxSendRate"] > 0, v2.get_account()["SendingEnabled"])
print(error_of(lambda: simple(TO, TAGS)))
print(error_of(lambda: simple(REFUSED, TAGS)))
print(error_of(lambda: simple(TO, [{"Name": "order", "Value": "a:b"}])))
print(error_of(lambda: v1.send_custom_verification_email(EmailAddress=TO, TemplateName="t")))
print(len(simple(TO, TAGS)))
v1.send_raw_email(RawMessage={"Data": f"From: {FROM}\r\nTo: {TO}\r\nSubject: raw\r\n\r\nHello\r\n"}, Tags=TAGS)
v1.send_templated_email(Source=FROM, Destination={"ToAddresses": [TO]}, Template="one", TemplateData="{}", Tags=TAGS)
entries = [{"Destination": {"ToAddresses": [to]}} for to in (TO, REFUSED)]
bulk = v1.send_bulk_templated_email(Source=FROM, Template="bulk", DefaultTemplateData="{}", DefaultTags=TAGS, Destinations=entries)
print(*(result["Status"] for result in bulk["Status"]))
bulk = v2.send_bulk_email(FromEmailAddress=FROM, DefaultContent={"Template": {"TemplateName": "bulk2", "TemplateData": "{}"}},
                          DefaultEmailTags=TAGS, BulkEmailEntries=entries)
print(*(result["Status"] for result in bulk["BulkEmailEntryResults"]))
