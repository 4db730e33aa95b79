name: An alert reaches whoever is on call, once
smtp: {tls: starttls_required}
app:
  run: [./start.sh]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE: ${tmp}
    REQUIRE_TLS: true
    SSL_CERT_FILE: ${smtp.ca_file}
  ready: http://127.0.0.1:${port}/-/ready
steps:
  - run:
      args: [./fire.sh, "${trace}"]
      env: {HTTP_PORT: "${port}"}
  - mail:
      to: oncall@example.test
      subject: DiskFull
      headers: {X-Trace-ID: "${trace}"}
  - click: {text: Source, lands_on: /-/healthy}
