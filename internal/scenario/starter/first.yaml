# As it stands, this checks the small notifier that comes with sentproof. Change what is marked CHANGE.
name: A failed payment is mailed once, and its link works

# Warnings fail too, such as a link that no reader can reach.
strict: true

vars:
  base: http://127.0.0.1:${port} # ${port} is a free port

app:
  # CHANGE: how your application starts, such as [npm, start]. It is stopped after each run.
  run: ["${sentproof}", notifier]
  # CHANGE: the variables that tell it where to send mail, and where to listen.
  env:
    SMTP_HOST: ${smtp.host}
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
  # CHANGE: a URL that answers once it is up, or tcp://127.0.0.1:${port}.
  ready: ${base}/healthz

# CHANGE: how to ask whether it has mail left to send. If you cannot, delete the line:
# each run then watches 5 seconds for a late copy.
idle: {http: "${base}/queue", path: pending}

steps:
  # CHANGE: what makes it send the mail. ${address.ana} is an address of this run's own.
  - http:
      url: ${base}/webhook
      json: {type: payment.failed, order: 42, email: "${address.ana}"}

  # CHANGE: what the mail must say. A second copy, or any mail that no step expects, fails the run.
  - mail:
      to: ${address.ana}
      subject: Payment for order 42 failed

  # CHANGE: what the page behind the mail's main link must show. Delete the step if the mail has no link.
  - click: {sees: Pay for order 42}
